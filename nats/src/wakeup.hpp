// Lets any thread interrupt the poll of the transport's thread.
#pragma once

#include <sys/eventfd.h>
#include <unistd.h>

#include <cerrno>
#include <rondo/detail/pinned.hpp>
#include <rondo/nats/error.hpp>
#include <system_error>
#include <utility>

namespace rondo::nats::detail {

class Wakeup : Pinned {
 public:
  Wakeup() {
    if (descriptor_ < 0) throw Error(std::error_code(errno, std::generic_category()), "nats::connect: eventfd");
  }
  ~Wakeup() { close(); }

  // No thread may use it afterwards.
  void close() noexcept {
    if (descriptor_ >= 0) ::close(std::exchange(descriptor_, -1));
  }

  // Readable from signal() until clear().
  [[nodiscard]] int descriptor() const noexcept { return descriptor_; }
  void signal() const noexcept { eventfd_write(descriptor_, 1); }
  void clear() const noexcept {
    eventfd_t count = 0;
    eventfd_read(descriptor_, &count);
  }

 private:
  int descriptor_ = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
};

}  // namespace rondo::nats::detail
