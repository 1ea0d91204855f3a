#include <sys/epoll.h>
#include <sys/eventfd.h>

#include <cerrno>
#include <rondo/detail/descriptor_watcher.hpp>
#include <rondo/detail/io_results.hpp>

#include "uv_handle.hpp"

namespace rondo::detail {
namespace {

constexpr const char* cannot_watch = "cannot add a descriptor to the loop";

bool control_proxy(const Descriptor& proxy, int operation, int fd, int uv_events) noexcept {
  epoll_event event{};
  if ((uv_events & UV_READABLE) != 0) event.events |= EPOLLIN;
  if ((uv_events & UV_WRITABLE) != 0) event.events |= EPOLLOUT;
  if ((uv_events & UV_DISCONNECT) != 0) event.events |= EPOLLRDHUP;
  return epoll_ctl(proxy.get(), operation, fd, &event) == 0;
}

}  // namespace

void DescriptorWatcher::attach(Counted& owner, Descriptor fd) {
  if (const int status = uv_poll_init(&uv_loop_of_this_thread(), &poll_, fd.get()); status < 0) {
    std::rethrow_exception(make_uv_failure(status, cannot_watch));
  }
  poll_.data = this;
  fd_ = fd.get();
  polled_ = std::move(fd);
  owner_ = Ref(owner);
}

// libuv would set O_NONBLOCK, which other processes share, and aborts if the descriptor is closed under it.
void DescriptorWatcher::attach_borrowed(Counted& owner, int fd) {
  Descriptor proxy(epoll_create1(EPOLL_CLOEXEC));
  has_proxy_ = proxy && control_proxy(proxy, EPOLL_CTL_ADD, fd, 0);
  // epoll refuses what is always ready, such as a file. This counter is always ready too.
  const bool is_always_ready = proxy && !has_proxy_ && errno == EPERM;
  if (is_always_ready) proxy = Descriptor(eventfd(1, EFD_CLOEXEC));
  if (!proxy || !(has_proxy_ || is_always_ready)) std::rethrow_exception(errno_failure(errno, cannot_watch));
  attach(owner, std::move(proxy));
  fd_ = fd;
}

Descriptor DescriptorWatcher::detach() noexcept {
  if (!polled_) return {};
  watched_ = 0;
  fd_ = -1;
  close_uv_handle(poll_, std::move(owner_));
  note_io();
  return std::move(polled_);
}

// epoll knows an entry by its number and its open file together.
bool DescriptorWatcher::is_borrowed_still_open() const noexcept {
  return !has_proxy_ || control_proxy(polled_, EPOLL_CTL_MOD, fd_, watched_);
}

void DescriptorWatcher::change_watch(int events) noexcept {
  if (!polled_) return;
  const int before = std::exchange(watched_, events);
  note_io();
  if (has_proxy_) {
    control_proxy(polled_, EPOLL_CTL_MOD, fd_, events);
    if (before != 0 && events != 0) return;
    events = events != 0 ? UV_READABLE : 0;
  }
  uv_poll_start(&poll_, events, [](uv_poll_t* handle, int status, int ready) {
    auto& self = *static_cast<DescriptorWatcher*>(handle->data);
    if (self.has_proxy_) return self.on_proxy_ready();
    self.on_ready(status < 0 ? failed | std::exchange(self.watched_, 0) : ready);
  });
}

void DescriptorWatcher::on_proxy_ready() noexcept {
  epoll_event event{};
  if (epoll_wait(polled_.get(), &event, 1, 0) != 1) return;
  const auto has = [bits = event.events](unsigned bit) { return (bits & bit) != 0; };
  const int watched = watched_;
  if (has(EPOLLERR)) {
    watch(0);
    return on_ready(failed | watched);
  }
  if (has(EPOLLHUP)) return on_ready(watched);
  on_ready((has(EPOLLIN) ? readable : 0) | (has(EPOLLOUT) ? writable : 0) | (has(EPOLLRDHUP) ? peer_ended : 0));
}

}  // namespace rondo::detail
