// How a socket begins and ends.
#include "socket_core.hpp"

#include <rondo/detail/io_results.hpp>

#include "endpoint.hpp"

namespace rondo::detail {

Ref<SocketCore> SocketCore::start(Descriptor fd, net::Address remote, Site site) {
  auto core = make_ref<SocketCore>(std::move(remote));
  core->attach(*core, std::move(fd));
  core->open(site);
  core->watch(UV_READABLE);
  return core;
}

Ref<SocketCore> SocketCore::adopt(net::DetachedSocket detached, Site site) {
  require_loop("Socket");
  if (!detached.fd_) throw_empty("Socket, given a DetachedSocket,");
  auto core = start(std::move(detached.fd_), std::move(detached.remote_), site);
  core->inbox_ = std::move(detached.unread_);
  core->end_called_ = core->output_ended_ = detached.has_ended_;
  return core;
}

net::DetachedSocket SocketCore::leave_loop() {
  if (!is_open()) std::rethrow_exception(refusal("detach"));
  if (!reads_.empty() || !writes_.empty()) {
    throw Error(std::errc::device_or_resource_busy,
                name("detach") + ": a read or write is still waiting; await or cancel it first");
  }
  net::DetachedSocket detached;
  detached.remote_ = remote_;
  detached.fd_ = detach();
  detached.unread_ = std::move(inbox_);
  detached.has_ended_ = output_ended_;
  close();
  return detached;
}

void SocketCore::update() {
  constexpr std::size_t most_read_ahead = std::size_t{64} << 10U;
  if (!is_open()) return;
  if (failing_) return watch(0);
  if (!has_handles()) inbox_.clear();
  if (input_ended_ && output_ended_) return close();
  if (is_abandoned()) {
    ReadBuffer unread;
    receive(unread);  // closing with unread input would reset the connection under what was written
    return close();
  }
  const bool reads = !input_ended_ && inbox_.size() < most_read_ahead;
  watch((reads ? UV_READABLE : 0) | (writes_.empty() ? 0 : UV_WRITABLE));
  set_busy(reads || !writes_.empty());
}

// Nobody can use it any more, and nobody waits for it.
bool SocketCore::is_abandoned() {
  if (has_handles() || !reads_.empty()) return false;
  if (!writes_.visit_while([](const Write& write) { return write.cancelled; })) return false;
  return input_ended_ || close_listeners_.listener_count() == 0;
}

void SocketCore::close_with(std::error_code reason) {
  if (!is_open()) return;
  const Ref self(*this);
  close_reason_ = reason;
  if (!is_broken() && !(input_ended_ && output_ended_)) {
    inbox_.clear();
    input_ended_ = false;
  }
  if (!reads_.empty()) reads_.reject_all(refusal("read"));
  if (!writes_.empty()) writes_.reject_all(refusal("write"));
  if (close_listeners_.listener_count() != 0) {
    defer_to_close_phase([listeners = std::move(close_listeners_), cause = breakage()] { listeners.emit(cause); },
                         site());
  }
  finish();
}

void SocketCore::on_finish() noexcept {
  detach();
  reads_.clear();
  writes_.clear();
  unsent_ = 0;
  leave_listener();
}

void SocketCore::add_close_listener(CloseListener listener) {
  if (is_open()) {
    close_listeners_.on(std::move(listener));
  } else {
    defer_to_close_phase([listener = std::move(listener), cause = breakage()]() mutable { listener(cause); }, site());
  }
}

net::Address SocketCore::local_address() const {
  if (!is_open()) std::rethrow_exception(refusal("local_address"));
  return Endpoint::local_of(fd()).address();
}

std::string SocketCore::name(std::string_view operation) const {
  const std::string peer = remote_.host.empty() ? "a Unix socket's client" : to_string(remote_);
  return std::string(operation) + " on the connection with " + peer;
}

std::exception_ptr SocketCore::refusal(std::string_view operation) const noexcept {
  const char* cause = close_reason_ == errc::cancelled    ? ", whose server closed"
                      : close_reason_ == errc::queue_full ? ", closed because writes piled up without being awaited"
                                                          : "";
  return make_failure(close_reason_, [&] { return name(operation) + cause; });
}

std::exception_ptr SocketCore::cancellation(std::string_view operation) const noexcept {
  return cancellation_of([&] { return name(operation); });
}

}  // namespace rondo::detail
