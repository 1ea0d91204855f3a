// What is and is not a request, in process, however the bytes are split and however little the client takes.
#include <random>

#include "client.hpp"
#include "http1/session.hpp"

namespace rondo::testing {
namespace {

class FakeConnection final : public detail::Counted, detail::Transport {
 public:
  explicit FakeConnection(const http::Options& options)
      : session_(*this, *this, detail::make_ref<detail::HttpService>(options, detail::as_http_handler(mirror), fail),
                 {}) {
    session_.on_input({});
  }

  void feed(std::string_view bytes) {
    if (has_closed) return;
    EXPECT_TRUE(needs_.input);
    session_.on_input(std::string(bytes));  // a copy, so that a sanitizer sees a view that is kept
    while (!has_closed && std::exchange(is_blocked_, false)) session_.on_room();
  }

  ~FakeConnection() override { EXPECT_TRUE(has_closed || needs_.timeout != Timeout::none); }

  std::string output;
  std::size_t most_per_send = std::string::npos;
  bool has_closed = false;

 private:
  static void fail(const std::exception_ptr& failure) { ADD_FAILURE() << describe(failure); }

  bool transmit(std::string& first, std::string& second) override {
    is_blocked_ = first.size() + second.size() > most_per_send;
    output += first + second;
    return !is_blocked_;
  }
  void await(Needs needs) override { needs_ = needs; }
  void hang_up(Ending /*ending*/) override { has_closed = true; }

  bool is_blocked_ = false;
  Needs needs_{};
  detail::Session session_;
};

// The replies, then "closed" if the session has closed. `next_size` gives the size of each piece.
template <class Sizes>
Log outcome_of(std::string_view input, Sizes next_size) {
  const auto connection =
      detail::make_ref<FakeConnection>(http::Options{.max_header_bytes = 256, .max_body_bytes = 300});
  while (!input.empty()) {
    const std::string_view piece = input.substr(0, next_size());
    input.remove_prefix(piece.size());
    connection->most_per_send = next_size();
    connection->feed(piece);
  }
  Log outcome = replies_in(connection->output);
  std::erase(outcome, "100 ");  // it is not owed when the body has come with the head
  if (connection->has_closed) outcome.emplace_back("closed");
  return outcome;
}

void expect_outcome(const std::string& input, const Log& expected) {
  SCOPED_TRACE(input);
  EXPECT_EQ(outcome_of(input, [&] { return input.size() + 1000; }), expected);
  EXPECT_EQ(outcome_of(input, [] { return 1U; }), expected);
  std::minstd_rand random(7);
  for (int round = 0; round < 10; ++round) EXPECT_EQ(outcome_of(input, [&] { return 1 + (random() % 30); }), expected);
}

// The request after it must never be served.
void expect_refused(const std::string& status, const Log& inputs) {
  for (const std::string& input : inputs) {
    expect_outcome(get("/before") + input + get("/after"), {"200 /before", status + "\n", "closed"});
  }
}

void expect_body(const std::string& input, const std::string& body) {
  expect_outcome(input + get("/after"), {"200 /" + body, "200 /after"});
}

TEST(Framing, WellFormedBodies) {
  block_on([] {
    expect_body(post("", ""), "");
    expect_body(post("content-LENGTH:  5 \r\n", "hello"), "hello");
    expect_body("\r\n" + post("Content-Length: 005\r\n", "hello\r\n"), "hello");
    expect_body(post("Content-Length: 300\r\n", std::string(300, 'x')), std::string(300, 'x'));
    expect_body(post("Transfer-Encoding: CHUNKED\r\n", "0\r\n\r\n"), "");
    expect_body(chunked("2\r\nhe\r\n00A;a=b;c=\"d e\"\r\nllo, world\r\n0;end\r\n\r\n"), "hello, world");
    expect_body(chunked("1\r\na\r\n0\r\nChecksum: 1\r\nConnection: close\r\n\r\n"), "a");
    expect_body(chunked(repeated("1\r\nx\r\n", 300) + "0\r\n\r\n"), std::string(300, 'x'));
  });
}

TEST(Framing, AmbiguousLengthsAreRefused) {
  block_on([] {
    Log inputs;
    for (const char* headers : {
             "Content-Length: 5\r\nTransfer-Encoding: chunked",
             "Transfer-Encoding: chunked\r\nContent-Length: 5",
             "Transfer-Encoding: identity\r\nContent-Length: 5",
             "Content-Length: 5\r\nContent-Length: 5",
             "Content-Length: 5\r\nContent-Length: 6",
             "Content-Length: 5, 5",
             "Content-Length: +5",
             "Content-Length: -5",
             "Content-Length: 0x5",
             "Content-Length: 5 5",
             "Content-Length:",
             "Content-Length: 18446744073709551621",
             "Content-Length : 5",
             "Transfer-Encoding:",
             "Transfer-Encoding: gzip",
             "Transfer-Encoding: xchunked",
             "Transfer-Encoding: chunked, gzip",
             "Transfer-Encoding: chunked, chunked",
             "Transfer-Encoding: chunked;q=1",
             "Transfer-Encoding: chunked,",
             "Transfer-Encoding: chunked\r\nTransfer-Encoding: chunked",
             "Transfer-Encoding: gzip\r\nTransfer-Encoding: chunked",
             "Transfer-Encoding:\r\n chunked",
         }) {
      inputs.push_back(post(headers + std::string("\r\n"), "0\r\n\r\n"));
    }
    inputs.emplace_back("POST / HTTP/1.0\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n");
    expect_refused("400 Bad Request", inputs);
  });
}

TEST(Framing, MalformedHeadsAreRefused) {
  block_on([] {
    using namespace std::string_literals;
    expect_refused(
        "400 Bad Request",
        {"GET / HTTP/1.1\r\n\r\n", get("/", "Host: x\r\n"), "GET / HTTP/1.1\r\nHost: a b\r\n\r\n",
         "GET / HTTP/1.1\r\nHost: a@b/c\r\n\r\n", "GET / HTTP/1.1\r\n Host: x\r\n\r\n", get("/", "A: b\r\n\tc\r\n"),
         get("/", "A: b\r\n \r\n"), get("/", "A: b\nC: d\r\n"), get("/", "A: b\rc\r\n"), get("/", "A: b\0c\r\n"s),
         get("/", ": b\r\n"), get("/", "A\r\n"), get("/a b"), get("relative"), get(""),
         "GET / HTTP/1.1 \r\nHost: x\r\n\r\n", "GET /\r\n\r\n", "GET / http/1.1\r\nHost: x\r\n\r\n", "\x16\x03\x01"});
    expect_outcome("GET / HTTP/1.1\nHost: x\n\n", {"400 Bad Request\n", "closed"});
  });
}

TEST(Framing, MalformedChunksAreRefusedWithoutWaitingForMore) {
  block_on([] {
    for (const char* body :
         {"z\r\n", "-1\r\n", "0x1\r\n", " 1\r\n", "1 \r\n", "\r\n", "10000000000000001\r\n", "1\r\nab\r\n0\r\n\r\n",
          "1\na\n0\n\n", "1\r\na\n0\r\n\r\n", "1;\r\n", "1;a=\"b\nc\"\r\n", "1;a=\"b\r\nx\r\n", "0;a=\"b\r\n\r\n",
          "0\r\n\n", "0\r\nContent-Length: 5\r\n\r\n", "0\r\nA: b\r\n c\r\n\r\n", "0\r\nA\r\n\r\n"}) {
      expect_outcome(chunked(body), {"400 Bad Request\n", "closed"});
    }
  });
}

TEST(Framing, WhatTheServerDoesNotSpeakGetsItsOwnStatus) {
  block_on([] {
    expect_refused("501 Not Implemented", {post("Transfer-Encoding: gzip, chunked\r\n", "0\r\n\r\n"),
                                           "CONNECT x:1 HTTP/1.1\r\nHost: x\r\n\r\n"});
    expect_refused("505 HTTP Version Not Supported", {"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n", "GET / HTTP/0.9\r\n\r\n"});
    expect_refused("417 Expectation Failed", {get("/", "Expect: miracles\r\n")});
  });
}

TEST(Framing, LimitsHoldToTheByte) {
  block_on([] {
    const auto head_of = [](std::size_t size) {
      return get("/", "A: " + std::string(size - get("/").size() - 5, 'a') + "\r\n");
    };
    expect_body(head_of(256), "");
    expect_refused("431 Request Header Fields Too Large", {head_of(257), get("/", repeated("A: b\r\n", 100)),
                                                           chunked("0\r\n" + repeated("Abc: def\r\n", 100) + "\r\n")});
    expect_refused("414 URI Too Long", {get("/" + std::string(300, 'a'))});
    expect_refused(
        "413 Payload Too Large",
        {post("Content-Length: 301\r\n", ""), post("Content-Length: 301\r\nExpect: 100-continue\r\n", ""),
         chunked("12d\r\n"), chunked(repeated("1\r\nx\r\n", 301)), chunked("1;" + std::string(300, 'a') + "\r\n"),
         chunked(repeated("1;" + std::string(100, 'a') + "\r\nx\r\n", 10))});
  });
}

TEST(Framing, ConnectionClosesWhenTheRequestSaysSo) {
  block_on([] {
    expect_outcome(get("/a", "Connection: Close\r\n") + get("/b"), {"200 /a", "closed"});
    expect_outcome("GET /a HTTP/1.0\r\n\r\n" + get("/b"), {"200 /a", "closed"});
    expect_outcome("GET /a HTTP/1.0\r\nConnection: keep-alive\r\n\r\n" + get("/b"), {"200 /a", "200 /b"});
  });
}

TEST(Framing, DamagedRequestsServeTheSameHoweverTheyAreSplit) {
  block_on([] {
    const std::string sound =
        post("Content-Length: 3\r\n", "abc") + chunked("2;a=\"b\"\r\nde\r\n0\r\nT: v\r\n\r\n") + get("/z");
    const std::string_view damage("\r\n \t:;,\"05a\0\xff", 13);
    const auto only_served = [](Log outcome) {
      std::erase_if(outcome, [](const std::string& reply) { return !reply.starts_with("200"); });
      return outcome;
    };
    std::minstd_rand random(1);
    for (int round = 0; round < 1500; ++round) {
      std::string input = sound;
      input.replace(random() % input.size(), random() % 3, random() % 2, damage[random() % damage.size()]);
      ASSERT_EQ(only_served(outcome_of(input, [&] { return 1 + (random() % 40); })),
                only_served(outcome_of(input, [] { return 1000U; })))
          << input;
    }
  });
}

}  // namespace
}  // namespace rondo::testing
