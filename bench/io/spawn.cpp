// Runs `true` to its end over and over, and prints the seconds that took. Usage: io_spawn COUNT
#include <chrono>
#include <cstdio>
#include <rondo/rondo.hpp>
#include <string>

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  return rondo::run([&]() -> rondo::Promise<int> {
    const auto began = std::chrono::steady_clock::now();
    for (int left = std::stoi(argv[1]); left > 0; --left) {
      if ((co_await rondo::run_process({"true"})).exit_code != 0) co_return 1;
    }
    std::printf("%f\n", std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count());
    co_return 0;
  });
}
