// A socket that libuv watches, and on which Rondo makes the system calls itself. libuv's own streams cannot write
// without raising SIGPIPE, drop waiting clients when descriptors run out, and cannot give a descriptor back.
//
//  - From attach() until libuv has closed the handle, which is after detach(), it holds a reference to its owner. So
//    the owner outlives every call of on_ready().
//  - Readiness is level-triggered. Changing what is watched costs system calls, so owners change it seldom.
#pragma once

#include <sys/uio.h>
#include <uv.h>

#include <array>
#include <cstddef>
#include <rondo/detail/descriptor.hpp>
#include <rondo/detail/pinned.hpp>
#include <rondo/detail/ref.hpp>
#include <span>
#include <string_view>

namespace rondo::detail {

class PolledSocket : Pinned {
 protected:
  // Each reader has its own, on its stack. A shared one could be refilled by the user's code while it is being parsed.
  using ReadBuffer = std::array<char, std::size_t{64} << 10U>;

  struct Received {
    std::string_view bytes;
    bool ended = false;
    int error = 0;
  };

  struct Sent {
    std::size_t count = 0;  // short if the send buffer is full
    int error = 0;
  };

  PolledSocket() = default;
  ~PolledSocket() = default;

  // Throws if the kernel will not watch it.
  void attach(Counted& owner, Descriptor fd);
  // Dropping the result closes the socket. Harmless when it is not attached.
  Descriptor detach() noexcept;

  [[nodiscard]] const Descriptor& fd() const noexcept { return fd_; }

  // Any of UV_READABLE, UV_WRITABLE and UV_DISCONNECT.
  void watch(int events) noexcept {
    if (events != watched_) change_watch(events);
  }

  // Straight from libuv, so the body goes through dispatch_io(). After a socket error, `events` is all that was
  // watched, and nothing is watched any more.
  virtual void on_ready(int events) noexcept = 0;

  Received receive(ReadBuffer& buffer) noexcept;
  Sent send(std::span<const iovec> pieces) noexcept;

  static iovec piece(std::string_view bytes) noexcept { return {const_cast<char*>(bytes.data()), bytes.size()}; }

 private:
  void change_watch(int events) noexcept;

  uv_poll_t poll_{};
  Descriptor fd_;
  int watched_ = 0;
  Ref<Counted> owner_;
};

}  // namespace rondo::detail
