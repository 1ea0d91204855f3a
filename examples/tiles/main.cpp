// Renders the Mandelbrot set in tiles, as a viewer would. The middle of the picture comes first, and each new view
// cancels the frame that it makes stale.
#include <algorithm>
#include <cstdio>
#include <format>
#include <print>
#include <rondo/rondo.hpp>
#include <sstream>
#include <string>
#include <vector>

namespace {

using rondo::Promise;

constexpr const char* usage = R"(usage: tiles PICTURE.ppm
Reads views from standard input, one to a line, and writes each that is not replaced before it is done.
A view is X Y WIDTH STEPS, for example: -0.7453 0.1127 0.002 2000
)";

constexpr int tile_side = 32;  // in pixels
constexpr int tiles_across = 24;
constexpr int tile_count = tiles_across * tiles_across;
constexpr int picture_side = tile_side * tiles_across;
constexpr std::size_t pixel_bytes = 3;

struct View {
  double x = 0, y = 0, width = 0;
  int steps = 0;
};

struct Tile {
  int column, row;
  [[nodiscard]] bool is_central() const {
    return std::min({column, row, tiles_across - 1 - column, tiles_across - 1 - row}) >= tiles_across * 3 / 8;
  }
};

int steps_to_escape(double x, double y, int most) {
  int steps = 0;
  for (double real = 0, imaginary = 0; steps < most && (real * real) + (imaginary * imaginary) <= 4; ++steps) {
    imaginary = (2 * imaginary * std::exchange(real, (real * real) - (imaginary * imaginary) + x)) + y;
  }
  return steps;
}

// On a worker. A tile that has begun gives up by itself once its frame is stale.
std::string render_tile(const std::stop_token& stale, View view, Tile tile) {
  const auto offset = [&](int pixel) { return view.width * ((pixel / static_cast<double>(picture_side)) - 0.5); };
  std::string pixels;
  for (int pixel = 0; pixel < tile_side * tile_side && !stale.stop_requested(); ++pixel) {
    const int steps = steps_to_escape(view.x + offset((tile.column * tile_side) + (pixel % tile_side)),
                                      view.y - offset((tile.row * tile_side) + (pixel / tile_side)), view.steps);
    for (const unsigned speed : {2U, 3U, 7U}) pixels += static_cast<char>(steps == view.steps ? 0 : steps * speed);
  }
  return pixels;
}

void paste(std::string& picture, Tile tile, const std::string& pixels) {
  constexpr std::size_t line_bytes = tile_side * pixel_bytes;
  for (std::size_t line = 0; line < pixels.size() / line_bytes; ++line) {
    const std::size_t row = (static_cast<std::size_t>(tile.row) * tile_side) + line;
    picture.replace(((row * tiles_across) + tile.column) * line_bytes, line_bytes, pixels, line * line_bytes,
                    line_bytes);
  }
}

Promise<void> render_frame(int frame, View view, std::string path, std::stop_token stale) {
  std::string picture(pixel_bytes * picture_side * picture_side, 0);
  int done = 0;
  int central_left = 0;
  std::vector<Promise<void>> tiles;
  for (int index = 0; index < tile_count; ++index) {
    const Tile tile{.column = index % tiles_across, .row = index / tiles_across};
    central_left += tile.is_central() ? 1 : 0;
    const auto priority = tile.is_central() ? rondo::Priority::high : rondo::Priority::normal;
    const auto rendering = rondo::offload({.priority = priority, .token = stale}, render_tile, view, tile);
    tiles.push_back(rendering.then([&, tile](const std::string& pixels) {
      if (stale.stop_requested()) return;
      paste(picture, tile, pixels);
      if (++done % (tile_count / 4) == 0) std::println("frame {}: {}%", frame, 100 * done / tile_count);
      if (tile.is_central() && --central_left == 0)
        std::println("frame {}: the middle is done at tile {}", frame, done);
      std::fflush(stdout);
    }));
  }
  co_await rondo::all_settled(std::move(tiles));  // they refer to this frame's variables
  if (done != tile_count) co_return std::println("frame {}: cancelled at tile {} of {}", frame, done, tile_count);
  co_await rondo::fs::write_file(path, std::format("P6 {0} {0} 255\n{1}", picture_side, picture));
  std::println("frame {}: written", frame);
}

Promise<int> follow_views(std::string path) {
  const rondo::Stream input = rondo::standard_input();
  std::stop_source stale;
  Promise<void> rendering = rondo::resolved();
  int frame = 0;
  while (const auto line = co_await input.read_line()) {
    ++frame;
    View view;
    if (!(std::istringstream(*line) >> view.x >> view.y >> view.width >> view.steps) || view.steps < 1) {
      std::println(stderr, "tiles: '{}' is not X Y WIDTH STEPS", *line);
      continue;
    }
    std::exchange(stale, {}).request_stop();
    co_await rendering;
    rendering = render_frame(frame, view, path, stale.get_token());
  }
  co_await rendering;
  co_return 0;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2 || argv[1][0] == '-') {
    std::fputs(usage, stderr);
    return 2;
  }
  return rondo::run([&] { return follow_views(argv[1]); });
}
