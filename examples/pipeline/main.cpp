// Copies a file in upper case, through three stages: this loop reads, a pool transforms, and a worker writes.
// Each stage waits while the next is behind, so memory stays level whatever the file's size.
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <rondo/rondo.hpp>
#include <string>

namespace {

using rondo::Promise;
using Path = std::filesystem::path;
using Chunk = std::string;
using Sink = rondo::Port<Chunk, void>;
using Source = rondo::Port<void, Chunk>;

// The pipe holds 8 chunks before it, 8 inside and 8 after. Chunks are moved, never copied.
constexpr std::size_t chunk_size = std::size_t{1} << 20U;
constexpr rondo::ChannelOptions channel_options{.capacity = 8};

// Each stage owns its ports. Returning closes them, and a failure closes them with that failure.
Promise<void> read_stage(Path input, Sink next) {
  const rondo::fs::File file = co_await rondo::fs::open(input);
  while (true) {
    Chunk chunk = co_await file.read(chunk_size);
    if (chunk.empty()) break;
    co_await next.send(std::move(chunk));
  }
}

Chunk to_upper_case(Chunk chunk) {
  for (char& byte : chunk) byte = byte >= 'a' && byte <= 'z' ? static_cast<char>(byte - 'a' + 'A') : byte;
  return chunk;
}

Promise<void> write_stage(rondo::Port<std::uint64_t, void>& parent, Source previous, Path output) {
  // First, so that an input that cannot be read leaves the output as it was.
  std::optional<Chunk> chunk = co_await previous.receive();
  const rondo::fs::File file = co_await rondo::fs::open(output, rondo::fs::Mode::write);
  std::uint64_t written = 0;
  while (chunk) {
    written += chunk->size();
    co_await file.write(std::move(*chunk));
    chunk = co_await previous.receive();
  }
  co_await file.close();
  parent.post(written);
}

Promise<int> pipeline(Path input, Path output) {
  auto [sink, raw] = rondo::make_channel<Chunk, void>(channel_options);
  Source upper = rondo::default_pool().pipe(std::move(raw), to_upper_case);
  const auto writer = rondo::start_worker<void, std::uint64_t>(write_stage, std::move(upper), output);
  // Any stage's failure flows down to the writer, so only the writer's is reported. Those above it see a closed port.
  read_stage(input, std::move(sink)).mark_handled();

  const auto written = co_await writer.receive().settled();
  const std::string report = written ? std::to_string(**written) + " bytes" : rondo::describe(written.error());
  std::fprintf(stderr, "pipeline: %s\n", report.c_str());
  co_return written ? 0 : 1;
}

}  // namespace

int main(int argc, char** argv) {
  std::error_code missing;
  if (argc != 3 || std::filesystem::equivalent(argv[1], argv[2], missing)) {
    std::fputs("usage: pipeline INPUT OUTPUT\nCopies INPUT in upper case to OUTPUT, which must be another file.\n",
               stderr);
    return 2;
  }
  return rondo::run([&] { return pipeline(argv[1], argv[2]); });
}
