// The readiness of one descriptor, on the loop. Whatever derives from it makes the system calls itself: libuv's own
// streams cannot write without raising SIGPIPE, drop waiting clients when descriptors run out, and cannot give a
// descriptor back.
//
//  - It is attached at most once. From then until libuv has closed the handle, which is after detach(), it holds a
//    reference to its owner. So the owner outlives every call of on_ready().
//  - Readiness is level-triggered. Changing what is watched costs system calls, so owners change it seldom.
#pragma once

#include <uv.h>

#include <rondo/detail/descriptor.hpp>
#include <rondo/detail/pinned.hpp>
#include <rondo/detail/ref.hpp>

namespace rondo::detail {

class DescriptorWatcher : Pinned {
 protected:
  enum Event : int { readable = UV_READABLE, writable = UV_WRITABLE, peer_ended = UV_DISCONNECT, failed = 0x100 };

  DescriptorWatcher() = default;
  ~DescriptorWatcher() = default;

  // Takes `fd` over and makes it non-blocking. Throws if the kernel will not watch it.
  void attach(Counted& owner, Descriptor fd);
  // For a descriptor that is another's, of any type. Its flags stay as they are, and its owner may close it at any
  // time, after which it is never ready.
  void attach_borrowed(Counted& owner, int fd);
  // Gives back what attach() took. Harmless when it is not attached.
  Descriptor detach() noexcept;

  [[nodiscard]] bool is_attached() const noexcept { return static_cast<bool>(polled_); }
  [[nodiscard]] int fd() const noexcept { return fd_; }
  // False if a borrowed descriptor has been closed, even if its number is in use again.
  [[nodiscard]] bool is_borrowed_still_open() const noexcept;

  // Any of readable, writable and peer_ended.
  void watch(int events) noexcept {
    if (events != watched_) change_watch(events);
  }

  // Straight from libuv, so the body goes through dispatch_io(). After an error on the descriptor, `events` is
  // `failed` and all that was watched, and nothing is watched any more.
  virtual void on_ready(int events) noexcept = 0;

 private:
  void change_watch(int events) noexcept;
  void on_proxy_ready() noexcept;

  uv_poll_t poll_{};
  Descriptor polled_;  // what libuv watches: `fd_` itself, or something in the place of a borrowed one
  int fd_ = -1;
  int watched_ = 0;
  bool has_proxy_ = false;  // `polled_` is an epoll instance that holds `fd_`
  Ref<Counted> owner_;
};

}  // namespace rondo::detail
