// A one-thread echo server on standalone Asio, with concurrency hint 1, and with TLS if it is given a certificate and
// a key. It prints its port.
// clang-format off: Asio 1.22 uses <utility> without including it
#include <utility>
#include <asio.hpp>
// clang-format on
#include <array>
#include <asio/ssl.hpp>
#include <iostream>
#include <memory>

namespace {

using asio::ip::tcp;

// One connection, owned by whichever of its operations is waiting.
template <class Socket>
struct Echo {
  static void read(std::unique_ptr<Echo> self) {
    Echo& echo = *self;
    echo.socket.async_read_some(asio::buffer(echo.bytes),
                                [self = std::move(self)](auto error, std::size_t count) mutable {
                                  if (!error) write(std::move(self), count);
                                });
  }

  static void write(std::unique_ptr<Echo> self, std::size_t count) {
    Echo& echo = *self;
    asio::async_write(echo.socket, asio::buffer(echo.bytes, count),
                      [self = std::move(self)](auto error, std::size_t) mutable {
                        if (!error) read(std::move(self));
                      });
  }

  Socket socket;
  std::array<char, 65536> bytes{};  // as much as Rondo reads at once
};

void shake_hands(tcp::socket socket, asio::ssl::context& tls) {
  using Secure = asio::ssl::stream<tcp::socket>;
  auto self = std::make_unique<Echo<Secure>>(Secure(std::move(socket), tls));
  Secure& secure = self->socket;
  secure.async_handshake(Secure::server, [self = std::move(self)](auto error) mutable {
    if (!error) Echo<Secure>::read(std::move(self));
  });
}

void accept_next(tcp::acceptor& acceptor, asio::ssl::context* tls) {
  acceptor.async_accept([&acceptor, tls](asio::error_code error, tcp::socket socket) {
    if (error) return;
    socket.set_option(tcp::no_delay(true));
    if (tls != nullptr) {
      shake_hands(std::move(socket), *tls);
    } else {
      Echo<tcp::socket>::read(std::make_unique<Echo<tcp::socket>>(std::move(socket)));
    }
    accept_next(acceptor, tls);
  });
}

}  // namespace

int main(int argc, char** argv) {
  asio::io_context io(1);
  asio::ssl::context tls(asio::ssl::context::tls_server);
  if (argc == 3) {
    tls.use_certificate_chain_file(argv[1]);
    tls.use_private_key_file(argv[2], asio::ssl::context::pem);
  }
  tcp::acceptor acceptor(io, {asio::ip::address_v4::loopback(), 0});
  accept_next(acceptor, argc == 3 ? &tls : nullptr);
  std::cout << acceptor.local_endpoint().port() << '\n' << std::flush;
  io.run();
}
