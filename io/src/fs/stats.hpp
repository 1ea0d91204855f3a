// From what stat(2) gives to what the user gets.
#pragma once

#include <sys/stat.h>

#include <algorithm>
#include <rondo/fs/stats.hpp>

namespace rondo::fs::impl {

inline std::filesystem::file_type type_of(mode_t mode) {
  using enum std::filesystem::file_type;
  switch (mode & S_IFMT) {
    case S_IFREG: return regular;
    case S_IFDIR: return directory;
    case S_IFLNK: return symlink;
    case S_IFIFO: return fifo;
    case S_IFSOCK: return socket;
    case S_IFBLK: return block;
    case S_IFCHR: return character;
    default: return unknown;
  }
}

// File systems store times that the clock cannot, which become its first or its last.
inline std::chrono::system_clock::time_point time_of(const timespec& time) {
  using std::chrono::system_clock;
  constexpr auto most = std::chrono::floor<std::chrono::seconds>(system_clock::duration::max()).count() - 1;
  const std::chrono::seconds seconds(std::clamp<std::int64_t>(time.tv_sec, -most, most));
  return system_clock::time_point(seconds + std::chrono::nanoseconds(time.tv_nsec));
}

inline Stats stats_from(const struct ::stat& status) {
  return {{type_of(status.st_mode)},
          static_cast<std::uint64_t>(status.st_size),
          static_cast<std::filesystem::perms>(status.st_mode) & std::filesystem::perms::mask,
          time_of(status.st_mtim)};
}

}  // namespace rondo::fs::impl
