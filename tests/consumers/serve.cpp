// A program outside Rondo's build that links rondo::http, and has its own server echo a request's target.
#include <rondo/http.hpp>
#include <rondo/rondo.hpp>
#include <string>

static rondo::Promise<int> ask_own_server() {
  const auto echo = [](const rondo::http::Request& request) { return rondo::http::Response(200, request.target()); };
  const auto server = rondo::http::serve({.port = 0}, echo);
  const auto socket = co_await rondo::net::connect("127.0.0.1", server.port());
  co_await socket.write("GET /hello HTTP/1.0\r\n\r\n");
  std::string reply;
  while (true) {
    const std::string piece = co_await socket.read();
    if (piece.empty()) break;
    reply += piece;
  }
  socket.close();
  co_await server.close(std::chrono::seconds(1));
  co_return reply.ends_with("\r\n\r\n/hello") ? 0 : 1;
}

// It depends on the order in which the libraries are linked.
static bool new_can_throw() {
  try {
    std::string text;
    text.reserve(text.max_size());
    return text.capacity() == 0;
  } catch (const std::bad_alloc&) {
    return true;
  }
}

int main() { return new_can_throw() ? rondo::run(ask_own_server) : 2; }
