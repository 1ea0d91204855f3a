// The server that hands sockets to a handler.

#include "socket_core.hpp"

namespace rondo::detail {
namespace {

class SocketServer final : public Listener {
 public:
  SocketServer(net::Binding binding, ConnectionHandler handler)
      : Listener(std::move(binding)), handler_(std::move(handler)) {}

  [[nodiscard]] std::string_view kind() const noexcept override { return "server"; }

 private:
  void on_connection(Descriptor fd, net::Address remote) override {
    const Ref<SocketCore> socket = SocketCore::start(std::move(fd), std::move(remote), site());
    track(*socket);
    const auto start = [&] {
      Promise<void> running = handler_(net::Socket(*socket));
      return running.valid() ? PromiseAccess::unwrap(std::move(running), "a connection handler") : Consumer<void>();
    };
    try {
      start_and_react<void>(start, [self = Ref(*this), socket](State<void>& outcome) {
        if (outcome.is_rejected()) self->on_handler_failure(*socket, outcome.error());
      });
    } catch (...) {
      on_handler_failure(*socket, std::current_exception());
    }
  }

  void on_handler_failure(SocketCore& socket, const std::exception_ptr& failure) {
    const bool was_cut = socket.close_reason() == errc::cancelled && is_cancellation(failure);
    socket.close();
    if (!was_cut) report(failure);
  }

  // The handler often holds the server's own handle.
  void on_finish() noexcept override {
    Listener::on_finish();
    handler_.reset();
  }

  ConnectionHandler handler_;
};

}  // namespace

net::Server start_socket_server(net::Binding binding, ConnectionHandler handler, Site site) {
  return make_ref<SocketServer>(std::move(binding), std::move(handler))->start(site);
}

}  // namespace rondo::detail
