// A one-loop echo server, with TLS if it is given a certificate and a key. It prints its port.
#include <iostream>
#include <rondo/loop.hpp>
#include <rondo/tls.hpp>

namespace {

rondo::Promise<void> echo(rondo::net::Socket socket) {
  while (true) {
    std::string bytes = co_await socket.read();
    if (bytes.empty()) break;
    co_await socket.write(std::move(bytes));
  }
}

}  // namespace

int main(int argc, char** argv) {
  return rondo::run([&] {
    const rondo::net::Server server = argc == 3 ? rondo::tls::listen("127.0.0.1", 0, {argv[1], argv[2]}, echo)
                                                : rondo::net::listen("127.0.0.1", 0, echo);
    server.on_error([](const std::exception_ptr&) {});  // wrk ends by resetting its connections
    std::cout << server.port() << '\n' << std::flush;
  });
}
