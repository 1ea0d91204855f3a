#include "connection_core.hpp"
#include "libnats_options.hpp"

namespace rondo::nats {

Promise<Connection> connect(Options options, const std::stop_token& token, detail::Site site) {
  using detail::ConnectionCore;
  constexpr const char* operation = "nats::connect";
  detail::require_loop(operation);
  if (token.stop_requested()) return rejected<Connection>(detail::cancellation_of(operation));
  return spawn([&] {
    detail::validate(options);
    const auto core = detail::make_ref<ConnectionCore>(std::move(options), site);
    const Connection connection{detail::Handle(*core)};
    const Promise<void> opened = core->wait_until_open(token);
    opened.mark_handled();  // in case then() throws
    return opened.then([connection] { return connection; });
  });
}

Promise<Connection> connect(std::string url, const std::stop_token& token, detail::Site site) {
  return connect(Options{.servers = {std::move(url)}}, token, site);
}

bool Connection::is_connected() const {
  const detail::ConnectionCore& core = core_.on_its_thread("nats::Connection::is_connected");
  return !core.is_closing() && core.transport->is_up();
}

std::size_t Connection::max_payload() const { return core_->transport->max_payload(); }

Promise<void> Connection::flush(const std::stop_token& token) const {
  constexpr const char* operation = "nats::Connection::flush";
  core_.on_its_loop(operation);
  return spawn([&] { return detail::ConnectionCore::open_for(*this, operation).flush(token); });
}

Promise<void> Connection::close(std::chrono::milliseconds grace, const std::stop_token& token) const {
  return core_.on_its_loop("nats::Connection::close").close(grace, token);
}

detail::ConnectionListeners& Connection::listeners(std::string_view operation) const {
  return detail::ConnectionCore::open_for(*this, operation).listeners;
}

Promise<std::string> detail::send_request(const Connection& connection, Request request, const std::stop_token& token) {
  ConnectionCore& core = ConnectionCore::of(connection, "nats::RemotePool::run");
  if (!core.is_closing()) return core.calls.start(connection, std::move(request), token);
  return rejected<std::string>(
      make_failure(rondo::errc::closed, call_error_prefix(request.name) + "the connection is closed"));
}

}  // namespace rondo::nats
