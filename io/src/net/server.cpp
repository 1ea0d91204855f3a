#include <cstdio>
#include <rondo/detail/platform.hpp>
#include <rondo/detail/server_core.hpp>

namespace rondo {
namespace detail {

void ServerCore::report(const std::exception_ptr& failure) noexcept {
  try {
    if (error_listeners.emit(failure)) return;
    print_explained([this] { return std::string(kind()) + " on " + address_text_; }, failure);
  } catch (...) {
    current_loop->report_uncaught(std::current_exception());
  }
}

void ServerCore::close(std::chrono::nanoseconds grace) {
  if (!is_open() || !grace_.shorten_to(grace)) return;
  change_ref(true);  // so that its promise gets to settle
  const Ref keep(*this);
  wind_down(grace);
  closing_.request_stop();
}

Promise<void> ServerCore::closed(const std::stop_token& token) {
  if (!is_open() && !token.stop_requested()) return resolved();
  return close_waiters_.wait("Server::close", token);
}

void ServerCore::conclude() {
  defer_to_close_phase(
      [self = Ref(*this)] {
        self->close_waiters_.resolve_all();
        self->finish();
      },
      site());
}

// Listeners often hold the server's own handle.
void ServerCore::on_finish() noexcept {
  std::exchange(error_listeners, {});
  close_waiters_.clear();
  grace_.cancel();
}

}  // namespace detail

namespace net {

Server::Server(detail::ServerCore& core) noexcept : core_(core) {}

Address Server::address() const { return core_.on_its_thread("Server::address").address(); }

void Server::add_error_listener(detail::Callback<void(const std::exception_ptr&)> listener) const {
  detail::ServerCore& core = core_.on_its_thread("Server::on_error");
  if (core.is_open()) core.error_listeners.on(std::move(listener));
}

Promise<void> Server::close_within(std::chrono::nanoseconds grace, const std::stop_token& token) const {
  const detail::Ref core(core_.on_its_loop("Server::close"));
  core->close(grace);
  return core->closed(token);
}

std::stop_token Server::closing_token() const { return core_.on_its_thread("Server::closing_token").closing_token(); }

void Server::ref() const { core_.on_its_thread("Server::ref").change_ref(true); }
void Server::unref() const { core_.on_its_thread("Server::unref").change_ref(false); }
bool Server::has_ref() const { return core_.on_its_thread("Server::has_ref").has_ref(); }

}  // namespace net
}  // namespace rondo
