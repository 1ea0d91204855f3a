// A program outside Rondo's build that links rondo::tls, and has its own server echo a line. It is given a
// self-signed certificate for 127.0.0.1, and its key.
#include <rondo/rondo.hpp>
#include <rondo/tls.hpp>

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  return rondo::run([&]() -> rondo::Promise<int> {
    const auto echo = [](const rondo::net::Socket& socket) { return rondo::pipe(socket, socket); };
    const auto server = rondo::tls::listen("127.0.0.1", 0, rondo::tls::Identity(argv[1], argv[2]), echo);
    const auto socket = co_await rondo::tls::connect("127.0.0.1", server.port(), {.ca_file = argv[1]});
    co_await socket.write("hello\n");
    const auto line = co_await socket.read_line();
    socket.close();
    co_await server.close();
    co_return line == "hello" ? 0 : 1;
  });
}
