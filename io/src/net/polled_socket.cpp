#include <sys/socket.h>

#include <cerrno>
#include <rondo/detail/platform.hpp>
#include <rondo/detail/polled_socket.hpp>

#include "../uv_handle.hpp"

namespace rondo::detail {
namespace {

int unless_would_block(int error) noexcept { return error == EAGAIN || error == EINTR ? 0 : error; }

}  // namespace

void PolledSocket::attach(Counted& owner, Descriptor fd) {
  if (const int status = uv_poll_init(&uv_loop_of_this_thread(), &poll_, fd.get()); status < 0) {
    std::rethrow_exception(make_uv_failure(status, "cannot add a socket to the loop"));
  }
  poll_.data = this;
  fd_ = std::move(fd);
  owner_ = Ref(owner);
}

Descriptor PolledSocket::detach() noexcept {
  if (!fd_) return {};
  watched_ = 0;
  close_uv_handle(poll_, std::move(owner_));
  note_io();
  return std::move(fd_);
}

void PolledSocket::change_watch(int events) noexcept {
  if (!fd_) return;
  watched_ = events;
  note_io();
  uv_poll_start(&poll_, events, [](uv_poll_t* handle, int status, int ready) {
    auto& self = *static_cast<PolledSocket*>(handle->data);
    self.on_ready(status < 0 ? std::exchange(self.watched_, 0) : ready);
  });
}

PolledSocket::Received PolledSocket::receive(ReadBuffer& buffer) noexcept {
  const ssize_t count = ::recv(fd_.get(), buffer.data(), buffer.size(), 0);
  if (count < 0) return {.bytes = {}, .error = unless_would_block(errno)};
  return {.bytes = {buffer.data(), static_cast<std::size_t>(count)}, .ended = count == 0};
}

PolledSocket::Sent PolledSocket::send(std::span<const iovec> pieces) noexcept {
  note_io();
  msghdr message{};
  message.msg_iov = const_cast<iovec*>(pieces.data());
  message.msg_iovlen = pieces.size();
  // send() spares the kernel a copy of the header and the list.
  const ssize_t count = pieces.size() == 1 ? ::send(fd_.get(), pieces[0].iov_base, pieces[0].iov_len, MSG_NOSIGNAL)
                                           : ::sendmsg(fd_.get(), &message, MSG_NOSIGNAL);
  if (count < 0) return {.error = unless_would_block(errno)};
  return {.count = static_cast<std::size_t>(count)};
}

}  // namespace rondo::detail
