#include <rondo/detail/descriptor_stream.hpp>
#include <rondo/detail/platform.hpp>
#include <rondo/detail/socket_core.hpp>

namespace rondo::detail {

Ref<SocketCore> SocketCore::start(Descriptor fd, net::Address remote, Site site) {
  auto core = make_ref<SocketCore>(std::move(remote));
  core->start(DescriptorStream::own(std::move(fd), medium_of(core->remote_), "socket", site));
  return core;
}

Ref<SocketCore> SocketCore::adopt(net::DetachedSocket detached, Site site) {
  require_loop("Socket");
  if (!detached.fd_) throw_empty("Socket, given a DetachedSocket,");
  auto core = start(std::move(detached.fd_), std::move(detached.remote_), site);
  core->inbox_ = UnreadBytes(std::move(detached.unread_));
  core->end_called_ = core->output_ended_ = detached.has_ended_;
  return core;
}

SocketCore& SocketCore::of(const net::Socket& socket, std::string_view operation) {
  return static_cast<SocketCore&>(socket.core_.on_its_thread(operation));
}

int SocketCore::descriptor(std::string_view operation) const {
  if (!is_open()) std::rethrow_exception(refusal(operation));
  return stream().transport().fd();
}

net::DetachedSocket SocketCore::leave_loop() {
  if (!is_open()) std::rethrow_exception(refusal("detach"));
  if (&stream() != &stream().transport()) {
    throw Error(std::errc::operation_not_supported, name("detach") + ": a TLS connection cannot change its loop");
  }
  if (!reads_.empty() || !writes_.empty()) {
    throw Error(std::errc::device_or_resource_busy,
                name("detach") + ": a read or write is still waiting; await or cancel it first");
  }
  net::DetachedSocket detached;
  detached.remote_ = remote_;
  detached.unread_ = inbox_.take(inbox_.size(), inbox_.size());
  detached.has_ended_ = output_ended_;
  detached.fd_ = stream().transport().release_descriptor();
  close_with(errc::closed, true);  // without its descriptor, there is nothing to reset or to linger for
  return detached;
}

std::string SocketCore::description() const {
  return "the connection with " + (remote_.host.empty() ? "a Unix socket's client" : to_string(remote_));
}

// A handler that throws drops its socket a few microtasks before its failure is known.
void SocketCore::on_last_handle() noexcept {
  if (!is_open() || !has_handler_ || !has_written_ || end_called_) return update();
  defer_to_pending_phase([self = Ref(*this)] { self->update(); }, stream().site());
}

void SocketCore::on_handler_end(bool has_failed) {
  has_handler_ = false;
  if (!has_failed) return update();
  has_written_ && !end_called_ ? abort() : close();
}

void SocketCore::cut() {
  const Ref keep(*this);
  close_with(errc::cancelled, !writes_.empty());
  stream().finish();
}

void SocketCore::on_closed(std::error_code failure) noexcept {
  StreamCore::on_closed(failure);
  leave_listener();
}

}  // namespace rondo::detail
