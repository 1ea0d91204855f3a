#include <rondo/context.hpp>
#include <rondo/timers.hpp>

#include "client.hpp"

namespace rondo::testing {
namespace {

const Context<std::string> request_tag;

std::string tag_or_none() { return request_tag.get() != nullptr ? *request_tag.get() : "none"; }

TEST(HttpContext, AHandlerHasTheServersAndNeverAnEarlierRequests) {
  Log at_start;
  const auto handler = [&](const Request& request) {
    at_start.push_back(tag_or_none());
    return request_tag.run(std::string(request.target()), []() -> Promise<Response> {
      co_await yield();
      co_return Response::stream(200, [](const http::BodyWriter& body) { return body.write(tag_or_none()); });
    });
  };
  const std::string answer = block_on([&]() -> Promise<std::string> {
    const http::Server server = co_await request_tag.run("server", [&] { return http::serve({}, handler); });
    std::string bytes = co_await ask(server.port(), get("/first") + get("/second"));
    co_await server.close();
    co_return bytes;
  });
  EXPECT_EQ(at_start, (Log{"server", "server"}));
  EXPECT_EQ(replies_in(answer), (Log{"200 6\r\n/first\r\n0\r\n\r\n", "200 7\r\n/second\r\n0\r\n\r\n"}));
}

TEST(HttpContext, AConnectionKeepsNoFinishedRequestsValue) {
  const Context<std::shared_ptr<const int>> held;
  const auto alive = std::make_shared<const int>();
  const auto write_much = [](const http::BodyWriter& body) -> Promise<void> {
    co_await body.write(std::string(16 << 20, 'x'));
    co_await body.write("end");
  };
  block_on([&]() -> Promise<void> {
    const http::Server server = http::serve({}, [&](const Request& request) {
      return request.target() == "/last" ? resolved(mirror(request))
                                         : held.run(alive, [&] { return Response::stream(200, write_much); });
    });
    const net::Socket socket = co_await send_to(server, get("/"));
    co_await read_until(socket, "end\r\n0\r\n\r\n");
    co_await socket.write(get("/last"));
    co_await read_until(socket, "/last");
    EXPECT_EQ(alive.use_count(), 1);
    co_await server.close();
  });
}

}  // namespace
}  // namespace rondo::testing
