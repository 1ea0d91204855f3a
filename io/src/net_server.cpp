#include <cstdio>
#include <rondo/runtime/platform.hpp>
#include <rondo/runtime/wait.hpp>

#include "net_server_core.hpp"

namespace rondo {
namespace detail {

void ServerCore::report(const std::exception_ptr& failure) noexcept {
  try {
    if (error_listeners.emit(failure)) return;
    std::fprintf(stderr, "rondo: %.*s on %s: %s\n", static_cast<int>(kind().size()), kind().data(),
                 address_text_.c_str(), text_of(failure));
  } catch (...) {
    current_loop->report_uncaught(std::current_exception());
  }
}

void ServerCore::close(std::chrono::nanoseconds grace) {
  const time_point deadline = now() + grace;
  if (!is_open() || deadline >= deadline_) return;
  deadline_ = deadline;
  change_ref(true);  // so that its promise gets to settle
  wind_down(grace);
}

Promise<void> ServerCore::closed(const std::stop_token& token) {
  if (!is_open() && !token.stop_requested()) return resolved();
  return wait_for_event<void>("Server::close", token, close_waiters_);
}

void ServerCore::conclude() {
  defer_to_close_phase(
      [self = Ref(*this)] {
        self->close_waiters_.emit();
        self->finish();
      },
      site());
}

// Listeners often hold the server's own handle.
void ServerCore::on_finish() noexcept {
  std::exchange(error_listeners, {});
  std::exchange(close_waiters_, {});
}

}  // namespace detail

namespace net {

Server::Server() noexcept = default;
Server::Server(detail::ServerCore& core) noexcept : core_(core) {}
Server::Server(const Server& other) noexcept = default;
Server::Server(Server&& other) noexcept = default;

Server& Server::operator=(Server other) noexcept {
  std::swap(core_, other.core_);
  return *this;
}

Server::~Server() {
  if (!core_) return;
  const detail::LoopId owner = core_->owner();
  detail::release_on_owner(owner, std::move(core_), +[](detail::Ref<detail::ServerCore>) noexcept {});
}

Address Server::address() const { return on_its_thread(core_, "Server::address").address(); }

void Server::add_error_listener(detail::Callback<void(const std::exception_ptr&)> listener) const {
  detail::ServerCore& core = on_its_thread(core_, "Server::on_error");
  if (core.is_open()) core.error_listeners.on(std::move(listener));
}

Promise<void> Server::close_within(std::chrono::nanoseconds grace, const std::stop_token& token) const {
  const detail::Ref core(on_its_loop(core_, "Server::close"));
  core->close(grace);
  return core->closed(token);
}

void Server::ref() const { on_its_thread(core_, "Server::ref").change_ref(true); }
void Server::unref() const { on_its_thread(core_, "Server::unref").change_ref(false); }
bool Server::has_ref() const { return on_its_thread(core_, "Server::has_ref").has_ref(); }

}  // namespace net
}  // namespace rondo
