// A write to a pipe with no reader, or past the limit on a file's size, fails and also raises a signal that kills.
#pragma once

#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <rondo/detail/pinned.hpp>
#include <string_view>

namespace rondo::detail {

// Keeps those signals from the process, without touching its handlers.
class WriteSignalsBlocked : Pinned {
 public:
  WriteSignalsBlocked() noexcept {
    sigemptyset(&signals_);
    sigaddset(&signals_, SIGPIPE);
    sigaddset(&signals_, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &signals_, &before_);
  }
  ~WriteSignalsBlocked() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

  ssize_t write(int fd, std::string_view bytes) noexcept {
    const ssize_t count = ::write(fd, bytes.data(), bytes.size());
    const int error = errno;
    // A reader that leaves in the middle raises it too, along with a short count.
    const timespec no_wait{};
    if (count < 0 ? error == EPIPE || error == EFBIG : count < std::ssize(bytes))
      sigtimedwait(&signals_, nullptr, &no_wait);
    errno = error;
    return count;
  }

 private:
  sigset_t signals_;
  sigset_t before_;
};

}  // namespace rondo::detail
