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

// A blocking terminal that polls as writable may still block a write, and a blocking pipe is safe only in small pieces.
// Opened anew, either has flags of its own. That fails for another user's, and would give a pty's master a new pty.
detail::Descriptor reopen_for_writing(int fd) {
  struct ::stat status{};
  unsigned pty = 0;
  const bool is_pipe = ::fstat(fd, &status) == 0 && S_ISFIFO(status.st_mode);
  if (!is_pipe && (::isatty(fd) == 0 || ::ioctl(fd, TIOCGPTN, &pty) == 0)) return {};
  const std::string path = "/proc/self/fd/" + std::to_string(fd);
  return detail::Descriptor(::open(path.c_str(), O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
}

Stream standard_stream(int fd, const char* name, detail::Site site) {
  using detail::StreamCore;
  detail::require_loop(name);
  detail::Handle<StreamCore>& kept = loop_local<StandardStreams>().cores.at(fd);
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
