// The system calls on an open file. They run on libuv's threads, fail through the request that they are given, and
// never block on a pipe.
#pragma once

#include <cstddef>
#include <optional>
#include <rondo/detail/descriptor.hpp>
#include <string>
#include <string_view>

#include "request.hpp"

namespace rondo::fs::impl {

// The most that is read at once from something whose size is unknown. It keeps /dev/zero from filling the memory.
inline constexpr std::size_t most_bytes_unsized = std::size_t{1} << 30U;

class SystemFile {
 public:
  [[nodiscard]] bool is_open() const noexcept { return static_cast<bool>(fd_); }
  [[nodiscard]] bool is_regular() const noexcept { return is_regular_; }
  // When it was opened. Zero for pipes, and for much of /proc.
  [[nodiscard]] std::size_t stated_size() const noexcept { return stated_size_; }

  // Does nothing if it is open.
  std::optional<WouldBlock> open(const Request& request, int flags);
  // Appends to `bytes` until that has `limit`, the file ends, a pipe has no more or the request is given up.
  std::optional<WouldBlock> read(const Request& request, std::string& bytes, std::size_t limit) const;
  // Takes what it writes off the front of `rest`.
  std::optional<WouldBlock> write(const Request& request, std::string_view& rest) const;
  // Moves a regular file's position back.
  void rewind(const Request& request, std::size_t count) const;
  void sync(const Request& request) const;
  void close(const Request& request);

 private:
  detail::Descriptor fd_;
  bool is_regular_ = false;
  bool is_pipe_ = false;
  std::size_t stated_size_ = 0;
};

}  // namespace rondo::fs::impl
