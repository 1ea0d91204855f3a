// What is known of a file without reading it.
#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>

namespace rondo::fs {

// What is at a path.
struct Kind {
  [[nodiscard]] bool is_file() const noexcept { return type == std::filesystem::file_type::regular; }
  [[nodiscard]] bool is_directory() const noexcept { return type == std::filesystem::file_type::directory; }
  [[nodiscard]] bool is_symlink() const noexcept { return type == std::filesystem::file_type::symlink; }

  std::filesystem::file_type type = std::filesystem::file_type::unknown;
};

struct Stats : Kind {
  std::uint64_t size = 0;
  std::filesystem::perms permissions = std::filesystem::perms::none;
  std::chrono::system_clock::time_point modified;
};

}  // namespace rondo::fs
