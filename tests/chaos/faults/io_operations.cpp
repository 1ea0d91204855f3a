#include <gtest/gtest.h>

#include <rondo/rondo.hpp>
#include <string>

#include "operations.hpp"
#include "support/own_loopback.hpp"

#ifdef RONDO_TEST_HTTP
#include <rondo/http.hpp>
#endif

namespace rondo::chaos {
namespace {

int number_at_end(const std::string& text) { return text.ends_with(std::to_string(answer)) ? answer : 0; }

// Each piece is too long for a string to hold inside itself.
constexpr std::string_view first_piece = "the first piece of two; ";
constexpr std::string_view piece = "a piece of more than a few bytes, ending in 42";

Promise<int> read_to_end(net::Socket socket) {
  std::string text;
  while (true) {
    const std::string bytes = co_await socket.read();
    if (bytes.empty() && text.empty()) throw std::runtime_error("the connection ended without a reply");
    if (bytes.empty()) co_return number_at_end(text);
    text += bytes;
    const Shelter shelter;
    EXPECT_TRUE(!text.ends_with(piece) || text.find(first_piece) != std::string::npos) << "a gap in: " << text;
  }
}

// The server's own failures are the operation's too, and end the client's wait.
Promise<int> ask(const net::Server& server, const char* request) {
  server.unref();
  server.on_error([server](const std::exception_ptr& failure) {
    server.close(std::chrono::seconds(0));
    rejected(failure);
  });
  return net::connect(testing::own_loopback, server.port())
      .then([request](const net::Socket& socket) {
        return socket.write(request).then([socket] { return read_to_end(socket); });
      })
      .finally([server] { return server.close(); });
}

int answer_if_refused(const std::exception_ptr& failure) {
  if (error_code_of(failure) != std::errc::connection_refused) std::rethrow_exception(failure);
  return answer;
}

Promise<void> echo_once(net::Socket socket) {
  std::string bytes = co_await socket.read();
  co_await socket.write(std::move(bytes));
}

Promise<void> write_in_pieces(net::Socket socket) {
  const std::stop_source stop;
  co_await socket.write(std::string(first_piece), stop.get_token());
  co_await sleep_for(std::chrono::milliseconds(1));  // the client's turn to read
  co_await socket.write(std::string(piece));
  co_await socket.end(stop.get_token());
}

// A read that follows a failed one gives the very next bytes, or fails too.
Promise<int> read_in_pieces(std::filesystem::path path) {
  co_await fs::write_file(path, std::string(piece) + std::string(piece.size(), '-'));
  const fs::File file = co_await fs::open(path, "r+");
  Result<std::string> first = co_await file.read(piece.size()).settled();
  if (!first) first = co_await file.read(piece.size()).settled();
  co_return number_at_end(*first);
}

#ifdef RONDO_TEST_HTTP
constexpr const char* old_http_request = "GET / HTTP/1.0\r\n\r\n";  // whose reply ends with its body
constexpr const char* http_request = "GET /42 HTTP/1.1\r\nHost: test\r\nConnection: close\r\n\r\n";

http::Options on_own_loopback() { return {.host = testing::own_loopback}; }

Promise<http::Response> reply_with_target(const http::Request& request) {
  co_await yield();
  co_return http::Response(200, std::string(request.target()));
}

Promise<void> produce(http::BodyWriter body) {
  co_await body.write(first_piece);
  co_await yield();
  co_await body.write(piece);
}

http::Response stream_reply(const http::Request& /*request*/) { return http::Response::stream(200, produce); }
#endif

}  // namespace

std::vector<Operation> io_operations() {
  return {
      {"WholeFile",
       [](auto& around) {
         return fs::write_file(around.folder / "whole", "42")
             .then([&around] { return fs::read_file(around.folder / "whole"); })
             .then(number_at_end);
       }},
      {"OpenFile",
       [](auto& around) {
         return fs::open(around.folder / "open", "w").then([](const fs::File& file) {
           return file.write("42").then([file] { return file.close(); }).then([] { return answer; });
         });
       }},
      {"FileInPieces", [](auto& around) { return read_in_pieces(around.folder / "pieces"); }},
      {"CancelledRead",
       [](auto& around) {
         const std::stop_source stop;
         const Promise<std::string> read = fs::read_file(around.folder / "absent", stop.get_token());
         stop.request_stop();
         return answer_once_cancelled(read);
       }},
      {"NameLookup",
       [](auto&) {
         const std::stop_source stop;
         return net::resolve("localhost", stop.get_token()).then([] { return answer; });
       }},
      {"Directory",
       [](auto& around) {
         return fs::make_directory(around.folder / "outer" / "42", fs::recursive)
             .then([&around] { return fs::list(around.folder / "outer"); })
             .then([](const std::vector<fs::Entry>& entries) { return number_at_end(entries.at(0).name); });
       }},
      {"Signal",
       [](auto&) {
         const Promise<void> signalled = wait_signal(SIGUSR1);
         std::raise(SIGUSR1);
         return signalled.then([] { return answer; });
       }},
      {"RefusedConnection",
       [](auto&) {
         const std::stop_source stop;
         const std::uint16_t closed_port = net::bind(testing::own_loopback, 0, 1).front().address().port;
         const Promise<net::Socket> connecting = net::connect(testing::own_loopback, closed_port, stop.get_token());
         connecting.mark_handled();
         return connecting.then([] { return 0; }, answer_if_refused);
       }},
      {"Tcp", [](auto&) { return ask(net::listen(testing::own_loopback, 0, echo_once), "42"); }},
      {"TcpInPieces", [](auto&) { return ask(net::listen(testing::own_loopback, 0, write_in_pieces), ""); }},
#ifdef RONDO_TEST_HTTP
      {"Http", [](auto&) { return ask(http::serve(on_own_loopback(), reply_with_target), http_request); }},
      {"HttpStream", [](auto&) { return ask(http::serve(on_own_loopback(), stream_reply), old_http_request); }},
      {"HttpOnAGivenLoop",
       [](auto& around) {
         return ask(http::serve_each(on_own_loopback(), std::vector{around.other_loop},
                                     [](std::size_t) { return reply_with_target; }),
                    http_request);
       }},
      {"HttpOnWorkers",
       [](auto&) {
         return ask(http::serve_each(on_own_loopback(), 2, [](std::size_t) { return reply_with_target; }),
                    http_request);
       }},
#endif
  };
}

}  // namespace rondo::chaos
