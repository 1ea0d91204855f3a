// As lines.cpp, with blocking reads and no loop or promise: the least that a std::string for each line can cost.
#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <cstdio>
#include <cstring>
#include <string>
#include <string_view>

int main(int argc, char** argv) {
  const int input = argc == 1 ? STDIN_FILENO : open(argv[1], O_RDONLY);
  const auto began = std::chrono::steady_clock::now();
  std::array<char, 65536> buffer{};
  std::size_t bytes = 0;
  std::size_t kept = 0;
  for (ssize_t count = 0; (count = read(input, buffer.data() + kept, buffer.size() - kept)) > 0;) {
    std::string_view rest(buffer.data(), kept + count);
    for (std::size_t at = 0; (at = rest.find('\n')) != std::string_view::npos; rest.remove_prefix(at + 1)) {
      const std::string line(rest.substr(0, at));
      asm volatile("" : : "r"(line.data()) : "memory");  // or the compiler leaves the string out
      bytes += line.size();
    }
    kept = rest.size();
    std::memmove(buffer.data(), rest.data(), kept);
  }
  std::printf("%f %zu\n", std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count(), bytes);
}
