// The system calls on an open file. They run on the thread pool, fail through the request that they are given, and
// never block on a pipe.
#pragma once

#include <sys/stat.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <rondo/detail/descriptor.hpp>
#include <string>
#include <string_view>

#include "request.hpp"

namespace rondo::fs::impl {

// The most that is read at once from something whose size is unknown. It keeps /dev/zero from filling the memory.
inline constexpr std::size_t most_bytes_unsized = std::size_t{1} << 30U;

// Where to read or write. Nothing stands for the file's own position.
using Offset = std::optional<std::uint64_t>;

class SystemFile {
 public:
  [[nodiscard]] int get() const noexcept { return fd_.get(); }
  [[nodiscard]] bool is_open() const noexcept { return static_cast<bool>(fd_); }
  [[nodiscard]] bool is_regular() const noexcept { return is_regular_; }
  [[nodiscard]] bool appends() const noexcept { return appends_; }
  // When it was opened. Zero for pipes, and for much of /proc.
  [[nodiscard]] std::size_t stated_size() const noexcept { return stated_size_; }

  // Does nothing if it is open.
  std::optional<WouldBlock> open(const Request& request, int flags);
  // Appends to `bytes` until that has `limit`, the file ends or a pipe has no more. `offset` is that of bytes[0].
  std::optional<WouldBlock> read(const Request& request, std::string& bytes, std::size_t limit,
                                 Offset offset = {}) const;
  // For the loop's thread. Appends some of what comes next, if the kernel can give it without waiting for the disk.
  void read_cached(std::string& bytes) const;
  // Goes on from `written`, and adds to it. Only a wait for a pipe lets it be cancelled.
  std::optional<WouldBlock> write(const Request& request, std::string_view bytes, std::size_t& written,
                                  Offset offset = {}) const;
  // Makes `bytes` the contents of a regular file that has just been opened.
  void overwrite(const Request& request, std::string_view bytes) const;
  [[nodiscard]] struct ::stat status(const Request& request) const;
  // Moves a regular file's position back.
  void rewind(const Request& request, std::size_t count) const;
  void sync(const Request& request) const;
  void close(const Request& request);

 private:
  detail::Descriptor fd_;
  bool is_regular_ = false;
  bool is_pipe_ = false;
  bool appends_ = false;
  std::size_t stated_size_ = 0;
};

}  // namespace rondo::fs::impl
