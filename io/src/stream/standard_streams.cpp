#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <optional>
#include <rondo/detail/descriptor_stream.hpp>
#include <rondo/detail/stream_core.hpp>
#include <rondo/loop.hpp>
#include <rondo/stream.hpp>

namespace rondo {
namespace {

// One of each for a loop, so that writes keep their order and no reader hides bytes from another.
struct StandardStreams {
  std::array<detail::Handle<detail::StreamCore>, 3> cores;
};

// What the path of a pty's master names is not that pty, but the maker of new ones.
bool is_named_terminal(int fd) noexcept {
  unsigned pty = 0;
  return ::isatty(fd) != 0 && ::ioctl(fd, TIOCGPTN, &pty) != 0;
}

// A blocking terminal that polls as writable may still block a write, and a blocking pipe is safe only in small pieces.
// Opened anew, either has flags of its own. That fails for another user's.
detail::Descriptor reopen_for_writing(int fd) {
  struct ::stat status{};
  const bool is_pipe = ::fstat(fd, &status) == 0 && S_ISFIFO(status.st_mode);
  if (!is_pipe && !is_named_terminal(fd)) return {};
  const std::string path = "/proc/self/fd/" + std::to_string(fd);
  return detail::Descriptor(::open(path.c_str(), O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
}

// Files are left out: each descriptor may have an offset of its own.
bool lead_to_one_reader(int one, int other) noexcept {
  struct ::stat first{};
  struct ::stat second{};
  return ::fstat(one, &first) == 0 && ::fstat(other, &second) == 0 && first.st_dev == second.st_dev &&
         first.st_ino == second.st_ino &&
         (S_ISFIFO(first.st_mode) || S_ISSOCK(first.st_mode) || is_named_terminal(one));
}

Stream standard_stream(int fd, const char* name, detail::Site site) {
  using detail::StreamCore;
  detail::require_loop(name);
  auto& cores = loop_local<StandardStreams>().cores;
  detail::Handle<StreamCore>& kept = cores.at(fd);
  if (!kept && fd != STDIN_FILENO) {
    // With a queue each, they would cut into each other's lines whenever the reader is slow.
    const detail::Handle<StreamCore>& other = cores.at(fd == STDOUT_FILENO ? STDERR_FILENO : STDOUT_FILENO);
    if (other && lead_to_one_reader(fd, other->stream().transport().fd())) kept = other;
  }
  if (!kept) {
    const auto core = detail::make_ref<StreamCore>(fd == STDIN_FILENO ? StreamCore::Role::standard_input
                                                                      : StreamCore::Role::standard_output);
    detail::Descriptor own = fd == STDIN_FILENO ? detail::Descriptor() : reopen_for_writing(fd);
    core->start(own ? detail::DescriptorStream::own(std::move(own), detail::Medium::pipe, name, site)
                    : detail::DescriptorStream::borrow(fd, name, site));
    kept = detail::Handle(*core);
  }
  return Stream(*kept);
}

}  // namespace

Stream standard_input(detail::Site site) { return standard_stream(STDIN_FILENO, "standard input", site); }
Stream standard_output(detail::Site site) { return standard_stream(STDOUT_FILENO, "standard output", site); }
Stream standard_error(detail::Site site) { return standard_stream(STDERR_FILENO, "standard error", site); }

}  // namespace rondo
