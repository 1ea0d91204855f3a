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

Stream standard_stream(int fd, const char* name, detail::Site site) {
  using detail::StreamCore;
  detail::require_loop(name);
  detail::Handle<StreamCore>& kept = loop_local<StandardStreams>().cores.at(fd);
  if (!kept) {
    const auto core = detail::make_ref<StreamCore>(fd == STDIN_FILENO ? StreamCore::Role::standard_input
                                                                      : StreamCore::Role::standard_output);
    core->start(detail::DescriptorStream::borrow(fd, name, site));
    kept = detail::Handle(*core);
  }
  return Stream(*kept);
}

}  // namespace

Stream standard_input(detail::Site site) { return standard_stream(STDIN_FILENO, "standard input", site); }
Stream standard_output(detail::Site site) { return standard_stream(STDOUT_FILENO, "standard output", site); }
Stream standard_error(detail::Site site) { return standard_stream(STDERR_FILENO, "standard error", site); }

}  // namespace rondo
