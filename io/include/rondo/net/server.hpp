// Listening for connections.
#pragma once

#include <chrono>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <filesystem>
#include <memory>
#include <rondo/net/socket.hpp>
#include <rondo/timers.hpp>
#include <stop_token>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

namespace rondo {
namespace detail {

class Listener;
class ServerCore;
class SocketFile;

// The promise is empty if the handler has finished.
using ConnectionHandler = Callback<Promise<void>(net::Socket)>;

template <class F>
concept TakesSocket = Spawnable<std::decay_t<F>, net::Socket>;

template <class F>
ConnectionHandler as_connection_handler(F&& handler) {
  if constexpr (is_promise<OwnedResult<std::decay_t<F>, net::Socket>>) {
    return [call = in_context(SharedCallable<std::decay_t<F>>(std::in_place, std::forward<F>(handler)))](
               net::Socket socket) mutable { return call(std::move(socket)).then([] {}); };
  } else {
    return [call = in_context(std::forward<F>(handler))](net::Socket socket) mutable {
      invoke_owned(call, socket);
      return Promise<void>();
    };
  }
}

}  // namespace detail

namespace net {

// A listening socket that no loop serves yet. It is Sendable. Clients can connect already, and wait to be accepted.
class Binding {
 public:
  Binding() = default;
  Binding(detail::Descriptor fd, Address address, std::shared_ptr<const detail::SocketFile> file = {}) noexcept
      : fd_(std::move(fd)), address_(std::move(address)), file_(std::move(file)) {}

  [[nodiscard]] const Address& address() const noexcept { return address_; }
  [[nodiscard]] std::uint16_t port() const noexcept { return address_.port; }

 private:
  friend class detail::Listener;

  detail::Descriptor fd_;
  Address address_;
  std::shared_ptr<const detail::SocketFile> file_;
};

// One binding for each of `loops` loops, all on one port; the kernel spreads connections over them. It throws
// address_in_use if anything else listens there. The port must be known on return, so looking up a name blocks.
std::vector<Binding> bind(const std::string& host, std::uint16_t port, std::size_t loops = 1);

// The same for a Unix socket, whose file is removed when the last binding closes.
std::vector<Binding> bind_unix(const std::filesystem::path& path, std::size_t loops = 1);

// Takes over a listening socket that systemd or a parent process has passed on. If it throws, `fd` is untouched.
Binding inherit(int fd);

// Cheap to copy. Dropping it does not stop the server.
class Server {
 public:
  using bound_to_loop = std::true_type;

  // An empty handle, good only for assigning to.
  Server() = default;
  explicit Server(detail::ServerCore& core) noexcept;

  [[nodiscard]] Address address() const;
  [[nodiscard]] std::uint16_t port() const { return address().port; }

  // Gets the failures of handlers and of accepting. Without a listener they go to standard error.
  template <std::invocable<std::exception_ptr> F>
  void on_error(F&& listener) const {
    add_error_listener(detail::as_callback<std::exception_ptr>(std::forward<F>(listener)));
  }

  // Stops accepting, gives the connections `grace` to finish, then cancels the rest. Resolves when all are closed.
  // A later call can shorten the grace. `token` ends only the wait.
  template <class Rep, class Period>
  Promise<void> close(std::chrono::duration<Rep, Period> grace, const std::stop_token& token = {}) const {
    return close_within(detail::to_delay(grace), token);
  }
  Promise<void> close() const { return close(std::chrono::seconds(10)); }

  // Stopped when close() begins, so that handlers can finish early.
  [[nodiscard]] std::stop_token closing_token() const;

  // An unref'd server does not keep its loop alive. Its connections on that loop still do.
  void ref() const;
  void unref() const;
  [[nodiscard]] bool has_ref() const;

 private:
  void add_error_listener(detail::Callback<void(const std::exception_ptr&)> listener) const;
  Promise<void> close_within(std::chrono::nanoseconds grace, const std::stop_token& token) const;

  detail::Handle<detail::ServerCore> core_;
};

}  // namespace net

namespace detail {
net::Server start_socket_server(net::Binding binding, ConnectionHandler handler, Site site);
}

namespace net {

// Calls `handler`, which may be a coroutine, with each connection. If it fails, that socket is closed.
template <detail::TakesSocket F>
Server listen(Binding binding, F&& handler, detail::Site site = detail::Site::current()) {
  return detail::start_socket_server(std::move(binding), detail::as_connection_handler(std::forward<F>(handler)), site);
}

// Port 0 picks a free one.
template <detail::TakesSocket F>
Server listen(const std::string& host, std::uint16_t port, F&& handler, detail::Site site = detail::Site::current()) {
  return net::listen(std::move(net::bind(host, port).front()), std::forward<F>(handler), site);
}

template <detail::TakesSocket F>
Server listen_unix(const std::filesystem::path& path, F&& handler, detail::Site site = detail::Site::current()) {
  return net::listen(std::move(bind_unix(path).front()), std::forward<F>(handler), site);
}

}  // namespace net
}  // namespace rondo
