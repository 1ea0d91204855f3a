// The server that hands sockets to a handler.
#include <rondo/detail/socket_core.hpp>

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
    socket->on_handler_start();
    const auto start = [&] {
      Promise<void> running = handler_(net::Socket(*socket));
      if (running.valid()) return PromiseAccess::unwrap(std::move(running), "a connection handler");
      socket->on_handler_end(false);
      return Consumer<void>();
    };
    try {
      start_and_react<void>(start, [self = Ref(*this), socket](State<void>& outcome) {
        outcome.is_rejected() ? self->on_handler_failure(*socket, outcome.error()) : socket->on_handler_end(false);
      });
    } catch (...) {
      on_handler_failure(*socket, std::current_exception());
    }
  }

  void on_handler_failure(SocketCore& socket, const std::exception_ptr& failure) {
    const bool was_cut = socket.close_reason() == errc::cancelled && is_cancellation(failure);
    socket.on_handler_end(true);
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
