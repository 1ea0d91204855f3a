#include "system_file.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <mutex>

namespace rondo::fs::impl {
namespace {

bool names_a_pipe(const std::string& path) {
  struct ::stat status{};
  return ::stat(path.c_str(), &status) == 0 && S_ISFIFO(status.st_mode);
}

// A named pipe that has had no writer yet reads as if it had ended. Only poll() tells the two apart.
bool has_data_or_ended(int pipe) {
  pollfd request{.fd = pipe, .events = POLLIN, .revents = 0};
  return ::poll(&request, 1, 0) > 0;
}

// Most of a large read's time would go on page faults, so this has the kernel map the next stretch of the string's
// room in one call, and gives the size that the stretch reaches. A stretch is short enough to stay in the cache.
// Huge pages are faster still, but much slower on a virtual machine that gives its free memory back to the host.
std::size_t map_ahead(std::string& bytes) {
  constexpr std::size_t stretch = std::size_t{1} << 20U;
  static const auto page = static_cast<std::size_t>(::sysconf(_SC_PAGESIZE));
  if (bytes.capacity() - bytes.size() < stretch) return bytes.capacity();
  char* start = bytes.data() + bytes.size();
  start -= reinterpret_cast<std::uintptr_t>(start) % page;
  // Memory that the allocator has used before is mapped already. A refusal only leaves the work to the faults.
  unsigned char state = 0;
  const bool is_mapped = ::mincore(start + stretch - page, page, &state) == 0 && (state & 1U) != 0;
  if (!is_mapped) ::madvise(start, stretch, MADV_POPULATE_WRITE);
  return bytes.size() + stretch;
}

}  // namespace

std::optional<WouldBlock> SystemFile::open(const Request& request, int flags) {
  if (is_open()) return std::nullopt;
  fd_ = detail::Descriptor(::open(request.path().c_str(), flags | O_CLOEXEC | O_NOCTTY | O_NONBLOCK, DEFFILEMODE));
  if (!fd_) {
    const int error = errno;
    // Nothing signals that a pipe has got its reader, or that another process has given up its lease on a file.
    if (error == EINTR || error == EAGAIN || (error == ENXIO && names_a_pipe(request.path()))) {
      return WouldBlock{.until = WouldBlock::Until::a_moment_later};
    }
    request.fail({error, std::generic_category()});
  }
  const struct ::stat opened = status(request);
  is_regular_ = S_ISREG(opened.st_mode);
  is_pipe_ = S_ISFIFO(opened.st_mode);
  appends_ = (flags & O_APPEND) != 0;
  stated_size_ = is_regular_ ? opened.st_size : 0;
  return std::nullopt;
}

std::optional<WouldBlock> SystemFile::read(const Request& request, std::string& bytes, std::size_t limit,
                                           Offset offset) const {
  const WouldBlock no_data{.until = WouldBlock::Until::readable, .descriptor = fd_.get()};
  if (is_pipe_ && !offset && bytes.size() < limit && !has_data_or_ended(fd_.get())) return no_data;
  // Copying from here costs what zeroing the string first would, and the string never takes more than it needs.
  std::array<char, std::size_t{64} << 10U> piece;
  std::size_t mapped = 0;
  while (bytes.size() < limit) {
    request.fail_if_abandoned();
    const std::size_t wanted = std::min(piece.size(), limit - bytes.size());
    const ssize_t count = offset ? ::pread(fd_.get(), piece.data(), wanted, static_cast<off_t>(*offset + bytes.size()))
                                 : ::read(fd_.get(), piece.data(), wanted);
    if (count < 0) {
      if (errno == EAGAIN) return no_data;
      if (errno != EINTR) request.fail_with_errno();
      continue;
    }
    if (count == 0) break;
    // A full piece suggests a large file, whose string is best grown once.
    if (bytes.empty() && count == std::ssize(piece)) bytes.reserve(std::min(limit, stated_size_));
    if (bytes.size() >= mapped) mapped = map_ahead(bytes);
    bytes.append(piece.data(), count);
  }
  return std::nullopt;
}

// Any failure is left for read() to meet again.
void SystemFile::read_cached(std::string& bytes) const {
  if (!is_regular_) return;
  std::array<char, std::size_t{64} << 10U> piece;
  const iovec room{piece.data(), piece.size()};
  if (const ssize_t count = ::preadv2(fd_.get(), &room, 1, -1, RWF_NOWAIT); count > 0)
    bytes.append(piece.data(), count);
}

// All that is left goes in one call, since the kernel lets no other write to the file come between its bytes.
std::optional<WouldBlock> SystemFile::write(const Request& request, std::string_view bytes, std::size_t& written,
                                            Offset offset) const {
  while (written < bytes.size()) {
    const std::string_view rest = bytes.substr(written);
    const ssize_t count = offset ? ::pwrite(fd_.get(), rest.data(), rest.size(), static_cast<off_t>(*offset + written))
                                 : ::write(fd_.get(), rest.data(), rest.size());
    if (count > 0) {
      written += count;
    } else if (count == 0) {
      request.fail(std::make_error_code(std::errc::io_error), "it takes no more bytes");
    } else if (errno == EAGAIN) {
      return WouldBlock{.until = WouldBlock::Until::writable, .descriptor = fd_.get()};
    } else if (errno != EINTR) {
      request.fail_with_errno();
    }
  }
  return std::nullopt;
}

void SystemFile::overwrite(const Request& request, std::string_view bytes) const {
  // Writing and cutting are two steps, which two loops must not mix.
  static constinit std::mutex one_at_a_time;
  const std::scoped_lock lock(one_at_a_time);

  // A lack of room is found before the first old byte is lost, where the file system can tell.
  const auto size = static_cast<off_t>(bytes.size());
  if (rlimit limit{}; ::getrlimit(RLIMIT_FSIZE, &limit) == 0 && bytes.size() > limit.rlim_cur) {
    request.fail(std::make_error_code(std::errc::file_too_large));
  }
  if (::fallocate(fd_.get(), FALLOC_FL_KEEP_SIZE, 0, size) != 0 && (errno == ENOSPC || errno == EDQUOT)) {
    request.fail_with_errno();
  }
  std::size_t written = 0;
  if (write(request, bytes, written)) request.fail(std::make_error_code(std::errc::resource_unavailable_try_again));
  if (status(request).st_size > size && ::ftruncate(fd_.get(), size) != 0) request.fail_with_errno();
}

auto SystemFile::status(const Request& request) const -> struct ::stat {
  struct ::stat status{};
  if (::fstat(fd_.get(), &status) != 0) request.fail_with_errno();
  return status;
}

void SystemFile::rewind(const Request& request, std::size_t count) const {
  if (::lseek(fd_.get(), -static_cast<off_t>(count), SEEK_CUR) < 0) request.fail_with_errno();
}

void SystemFile::sync(const Request& request) const {
  if (::fsync(fd_.get()) != 0) request.fail_with_errno();
}

void SystemFile::close(const Request& request) {
  // Linux frees the descriptor even when it reports EINTR.
  if (is_open() && ::close(fd_.release()) != 0 && errno != EINTR) request.fail_with_errno();
}

}  // namespace rondo::fs::impl
