#include "client.hpp"

namespace rondo::testing {
namespace {

using http::BodyWriter;

// Streams the target in two pieces, and fails between them for "/fail".
Response in_two_pieces(const Request& request) {
  Response response = Response::stream(200, [&request](BodyWriter body) -> Promise<void> {
    co_await body.write("0123456789");
    co_await body.write("");
    co_await yield();
    if (request.target() == "/fail") throw std::runtime_error("secret");
    co_await body.write(request.target());
  });
  if (request.has_header("Declare")) response.header("Content-Length", request.header("Declare"));
  return response;
}

TEST(Stream, IsChunkedAndKeepsItsPlaceAmongPipelinedReplies) {
  EXPECT_EQ(replies_in(served(in_two_pieces, get("/a") + get("/b", "Declare: 12\r\n") + get("/c"))),
            (Log{"200 a\r\n0123456789\r\n2\r\n/a\r\n0\r\n\r\n", "200 0123456789/b",
                 "200 a\r\n0123456789\r\n2\r\n/c\r\n0\r\n\r\n"}));
}

TEST(Stream, EndsWithTheConnectionForHttp10) {
  const std::string answer = served(in_two_pieces, "GET /a HTTP/1.0\r\nConnection: keep-alive\r\n\r\n");
  EXPECT_TRUE(answer.ends_with("Connection: close\r\n\r\n0123456789/a")) << answer;
  EXPECT_FALSE(mentions(answer, "chunked"));
}

TEST(Stream, FailureNeverLooksLikeACompleteBody) {
  Log reported;
  EXPECT_EQ(replies_in(served(in_two_pieces, get("/fail") + get("/b"), &reported)), Log{"200 a\r\n0123456789\r\n"});
  EXPECT_EQ(replies_in(served(in_two_pieces, get("/a", "Declare: 11\r\n") + get("/b"), &reported)),
            Log{"200 0123456789"});
  EXPECT_EQ(replies_in(served(in_two_pieces, get("/a", "Declare: 13\r\n") + get("/b"), &reported)),
            Log{"200 0123456789/a"});
  const auto failure = failure_of([&] { served(in_two_pieces, "GET /fail HTTP/1.0\r\n\r\n", &reported); });
  EXPECT_EQ(code_of(failure), std::errc::connection_reset);
  ASSERT_EQ(reported.size(), 4U);
  EXPECT_EQ(reported[0], "secret");
  EXPECT_PRED2(mentions, reported[1], "longer than its Content-Length");
  EXPECT_PRED2(mentions, reported[2], "shorter than its Content-Length");
}

TEST(Stream, FailureResetsAUnixSocketTooAndSuccessDoesNot) {
  const SocketFolder folder;
  block_on([&]() -> Promise<void> {
    const auto handler = [](const Request& request) { return yield().then([&] { return in_two_pieces(request); }); };
    const http::Server server = http::serve({.unix_path = folder / "socket"}, handler);
    server.on_error([](const std::exception_ptr&) {});
    const auto answer_to = [&](std::string request) -> Promise<std::string> {
      const net::Socket client = co_await net::connect_unix(folder / "socket");
      client.write(std::move(request));
      co_return co_await read_to_end(client);
    };
    for (const std::string rest : {" HTTP/1.0\r\n\r\n", " HTTP/1.0\r\nConnection: keep-alive\r\n\r\n"}) {
      EXPECT_EQ(code_of(co_await answer_to("GET /fail" + rest).settled()), std::errc::connection_reset);
      EXPECT_EQ(replies_in(co_await answer_to("GET /a" + rest)), Log{"200 0123456789/a"});
    }
    const std::string many = repeated(get("/b", "Declare: 12\r\n"), 200) + "GET /c HTTP/1.0\r\n\r\n";
    EXPECT_EQ(replies_in(co_await answer_to(many)).size(), 201U);
    co_await server.close();
  });
}

TEST(Stream, TakesAPipeAndIsServedOnAGivenSocket) {
  block_on([]() -> Promise<void> {
    const SocketPair source = co_await connected_pair();
    const auto produce = [&](const BodyWriter& body) { return pipe(source.served, body).then([] {}); };
    const http::Server server = http::serve(std::move(net::bind(loopback, 0).front()), {},
                                            [&](const Request&) { return Response::stream(200, produce); });
    source.client.write("piped");
    source.client.end();
    EXPECT_EQ(replies_in(co_await answer_of(server, "GET / HTTP/1.0\r\n\r\n")), Log{"200 piped"});
    co_await server.close();
  });
}

TEST(Stream, PiecesLeaveAsTheyAreWrittenAndALateWriteIsRefused) {
  block_on([]() -> Promise<void> {
    const auto seen = make_promise();
    std::optional<BodyWriter> kept;
    const http::Server server = http::serve({}, [&](const Request&) {
      return Response::stream(200, [&](const BodyWriter& body) {
        kept = body;
        body.write("event");
        return seen.promise;
      });
    });
    const net::Socket client = co_await send_to(server, get("/"));
    co_await read_until(client, "event\r\n");
    seen.resolver.resolve();
    const std::string rest = co_await read_until(client, "\r\n\r\n");
    const auto late = co_await kept->write("late").settled();
    EXPECT_EQ(rest, "0\r\n\r\n");
    EXPECT_EQ(code_of(late), errc::closed);
    co_await server.close();
  });
}

TEST(Stream, LongBodySurvivesBackpressure) {
  const std::string large = patterned(12 * mebibyte);
  for (const bool waits : {true, false}) {
    const auto produce = [&](BodyWriter body) -> Promise<void> {
      for (std::size_t at = 0; at < large.size(); at += 50'000) {
        const Promise<void> written = body.write(std::string_view(large).substr(at, 50'000));
        if (waits) co_await written;
      }
    };
    const auto handler = [&](const Request&) { return Response::stream(200, produce); };
    EXPECT_TRUE(replies_in(served(handler, "GET / HTTP/1.0\r\n\r\n")) == Log{"200 " + large});
  }
}

TEST(Connection, NeverParsesTheBytesOfASocketThatAHandlerDrops) {
  block_on([]() -> Promise<void> {
    SocketPair other = co_await connected_pair();
    const http::Server server = http::serve({}, [&](const Request& request) {
      other.served.write(get("/first") + get("/other"));
      other.client = {};  // its last handle, so it reads what is left and closes
      return mirror(request);
    });
    const std::string answer = co_await ask(server.port(), get("/first") + get("/again"));
    EXPECT_EQ(replies_in(answer), (Log{"200 /first", "200 /again"}));
    co_await server.close();
  });
}

}  // namespace
}  // namespace rondo::testing
