// Socket options whose value is an int. A failure throws an Error that begins with `what`.
#pragma once

#include <sys/socket.h>

#include <cerrno>
#include <concepts>
#include <limits>
#include <rondo/detail/io_results.hpp>
#include <string_view>
#include <utility>

namespace rondo::detail {

// The kernel lowers or refuses a value that is too large, so one beyond an int is given as the largest.
void set_socket_option(int fd, int level, int option, std::integral auto value, std::string_view what) {
  const int given = std::in_range<int>(value) ? static_cast<int>(value) : std::numeric_limits<int>::max();
  if (setsockopt(fd, level, option, &given, sizeof given) != 0) std::rethrow_exception(errno_failure(errno, what));
}

inline int socket_option(int fd, int level, int option, std::string_view what) {
  int value = 0;
  socklen_t size = sizeof value;
  if (getsockopt(fd, level, option, &value, &size) != 0) std::rethrow_exception(errno_failure(errno, what));
  return value;
}

// The pending error, which this clears, or 0.
inline int take_socket_error(int fd) noexcept {
  int error = 0;
  socklen_t size = sizeof error;
  getsockopt(fd, SOL_SOCKET, SO_ERROR, &error, &size);
  return error;
}

}  // namespace rondo::detail
