#include "connection_core.hpp"
#include "handles.hpp"
#include "libnats_options.hpp"

namespace rondo::nats {

Promise<Connection> connect(Options options, const std::stop_token& token, detail::Site site) {
  using detail::ConnectionCore;
  constexpr const char* operation = "nats::connect";
  detail::require_loop(operation);
  if (token.stop_requested()) return rejected<Connection>(detail::cancellation_of(operation));
  return spawn([&] {
    detail::validate(options);
    const Connection connection(detail::share<&ConnectionCore::let_go>(
        detail::make_ref<ConnectionCore>(std::move(options), site), detail::current_loop_id));
    const Promise<void> opened = detail::wait_until(connection.core_->opened(), operation, token);
    opened.mark_handled();  // in case then() throws
    return opened.then([connection] { return connection; });
  });
}

Promise<Connection> connect(std::string url, const std::stop_token& token, detail::Site site) {
  return connect(Options{.servers = {std::move(url)}}, token, site);
}

bool Connection::is_connected() const {
  return detail::owner_is_running(core_->owner(), "nats::Connection::is_connected") && !core_->is_closing() &&
         core_->wire->is_up();
}

std::size_t Connection::max_payload() const { return core_->wire->max_payload(); }

Promise<void> Connection::flush(const std::stop_token& token) const {
  constexpr const char* operation = "nats::Connection::flush";
  detail::require_owner(core_->owner(), operation);
  return spawn(
      [&] { return detail::wait_until(detail::ConnectionCore::open_for(*this, operation).flush(), operation, token); });
}

Promise<void> Connection::close(std::chrono::milliseconds grace, const std::stop_token& token) const {
  constexpr const char* operation = "nats::Connection::close";
  detail::require_owner(core_->owner(), operation);
  return detail::wait_until(core_->close(grace), operation, token);
}

detail::ConnectionListeners& Connection::listeners(std::string_view operation) const {
  return detail::ConnectionCore::open_for(*this, operation).listeners;
}

Promise<std::string> detail::send_request(const Connection& connection, Request request, const std::stop_token& token) {
  ConnectionCore& core = ConnectionCore::of(connection);
  require_owner(core.owner(), "nats::RemotePool::run");
  if (!core.is_closing()) return core.calls.start(connection, std::move(request), token);
  return rejected<std::string>(
      make_failure(rondo::errc::closed, about_call(request.name) + "the connection is closed"));
}

}  // namespace rondo::nats
