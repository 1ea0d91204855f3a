// One loop's connection to a NATS server. This header needs neither libnats nor msgpack.
#pragma once

#include <chrono>
#include <concepts>
#include <exception>
#include <rondo/detail/handle.hpp>
#include <rondo/emitter.hpp>
#include <rondo/nats/error.hpp>
#include <rondo/nats/options.hpp>
#include <rondo/promise.hpp>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>

namespace rondo::nats {
namespace detail {

class ConnectionCore;

struct ConnectionListeners {
  Emitter<std::exception_ptr> errors;
  Emitter<> reconnects;
};

}  // namespace detail

// It reconnects by itself, and does not keep its loop alive. It closes once no copy, call, service or channel is left.
class Connection {
 public:
  using bound_to_loop = std::true_type;

  [[nodiscard]] bool is_connected() const;

  // The largest message that the server takes, in bytes.
  [[nodiscard]] std::size_t max_payload() const;

  // Resolves when the server has everything sent so far, new services and channels included.
  Promise<void> flush(const std::stop_token& token = {}) const;

  // Takes no more calls, closes the channels, and gives the services and unanswered calls `grace` to finish.
  Promise<void> close(std::chrono::milliseconds grace = usual_grace, const std::stop_token& token = {}) const;

  // Hears of a lost connection, of what the server refuses and of messages that libnats dropped. Without a listener
  // these go to standard error, and a connection that the server closed for good is an uncaught exception.
  template <std::invocable<std::exception_ptr> F>
  void on_error(F&& listener) const {
    listeners("nats::Connection::on_error").errors.on(rondo::detail::in_context(std::forward<F>(listener)));
  }

  template <std::invocable F>
  void on_reconnect(F&& listener) const {
    listeners("nats::Connection::on_reconnect").reconnects.on(rondo::detail::in_context(std::forward<F>(listener)));
  }

  // Copies on purpose, so that no Connection is ever empty.
  Connection(const Connection&) = default;
  Connection& operator=(const Connection&) = default;

 private:
  friend class detail::ConnectionCore;
  friend Promise<Connection> connect(Options options, const std::stop_token& token, detail::Site site);

  explicit Connection(detail::Handle<detail::ConnectionCore> core) noexcept : core_(std::move(core)) {}
  [[nodiscard]] detail::ConnectionListeners& listeners(std::string_view operation) const;

  detail::Handle<detail::ConnectionCore> core_;
};

// Tries each server once. Rejects with disconnected if none answers, and with permission_denied for wrong credentials.
Promise<Connection> connect(Options options, const std::stop_token& token = {},
                            detail::Site site = detail::Site::current());
Promise<Connection> connect(std::string url, const std::stop_token& token = {},
                            detail::Site site = detail::Site::current());

}  // namespace rondo::nats
