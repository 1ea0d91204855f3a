// Reads a file by lines, or else standard input. It prints the seconds that took and the bytes in the lines.
#include <chrono>
#include <cstdio>
#include <rondo/rondo.hpp>

namespace {

rondo::Promise<void> add_up_lines(auto input) {
  const auto began = std::chrono::steady_clock::now();
  std::size_t bytes = 0;
  while (const auto line = co_await input.read_line()) bytes += line->size();
  std::printf("%f %zu\n", std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count(), bytes);
}

}  // namespace

int main(int argc, char** argv) {
  return rondo::run([&]() -> rondo::Promise<void> {
    if (argc == 1) co_return co_await add_up_lines(rondo::standard_input());
    co_await add_up_lines(co_await rondo::fs::open(argv[1]));
  });
}
