// A TLS socket after its handshake.
#include "secure.hpp"
#include "support/process_use.hpp"

namespace rondo::testing {
namespace {

// Passes bytes on, after `change` has had those from the server. It ends the client's input where that gives none.
net::Server relay_to(std::uint16_t port, std::function<std::string(std::string)> change, std::size_t piece = mebibyte) {
  net::Server relay = net::listen(loopback, 0, [=](net::Socket client) -> Promise<void> {
    const net::Socket backend = co_await net::connect(loopback, port);
    pipe(client, backend).mark_handled();
    for (std::string bytes; !(bytes = change(co_await backend.read())).empty();) {
      for (std::size_t at = 0; at < bytes.size(); at += piece)
        co_await all(client.write(bytes.substr(at, piece)), sleep_for(1ms));
    }
    co_await client.end();
  });
  relay.on_error([](const std::exception_ptr&) {});
  relay.unref();
  return relay;
}

TEST(TlsStream, CarriesLargeAndSmallWritesBothWaysAtOnce) {
  block_on([]() -> Promise<void> {
    const net::Socket client = co_await tls::connect(loopback, secure_echo(identity_of("server")).port(), trusting());
    const std::string bytes = patterned(20 * mebibyte);
    std::size_t at = 0;
    for (std::size_t size = 1; size < mebibyte; at += size, size += size / 8 + 1) client.write(bytes.substr(at, size));
    EXPECT_TRUE(co_await round_trip(client, bytes.substr(at)) == bytes);
    EXPECT_TRUE(client.is_closed());
  });
}

TEST(TlsStream, RecordsMayArriveAByteAtATime) {
  const auto main = [] {
    return visit(relay_to(secure_echo(identity_of("server")).port(), std::identity(), 1).port());
  };
  block_on(main, virtual_time());
}

TEST(TlsStream, SlowReaderHoldsTheWriterBackAndMissesNothing) {
  const auto main = []() -> Promise<void> {
    const SocketPair pair = co_await secure_pair();
    const std::string bytes = patterned(48 * mebibyte);
    const Promise<void> writing = pair.served.write(bytes).then([&] { pair.served.close(); });
    co_await sleep_for(1s);
    EXPECT_GT(pair.served.unsent(), 8 * mebibyte);
    EXPECT_TRUE(co_await read_to_end(pair.client) == bytes);
    co_await writing;
  };
  block_on(main, virtual_time());
}

TEST(TlsStream, TruncationAndDamageAreErrors) {
  for (const bool is_damaged : {false, true}) {
    const auto main = [&]() -> Promise<void> {
      bool is_spoiling = false;
      const auto spoil = [&](std::string bytes) {
        if (is_spoiling && !bytes.empty()) is_damaged ? void(bytes.back() ^= 1) : bytes.clear();
        return bytes;
      };
      const net::Server relay = relay_to(secure_echo(identity_of("server")).port(), spoil);
      const net::Socket client = co_await tls::connect(loopback, relay.port(), trusting());
      co_await client.write("whole\nhalf");
      co_await sleep_for(1s);
      is_spoiling = true;
      co_await client.write(" and the rest\n");
      co_await sleep_for(1s);
      EXPECT_EQ(co_await client.read_line(), "whole");
      expect_failure((co_await client.read_line().settled()).error(),
                     is_damaged ? tls::errc::protocol_error : tls::errc::truncated,
                     is_damaged ? "bad record mac" : "truncated");
      co_await relay.close(0s);
    };
    block_on(main, virtual_time());
  }
}

TEST(TlsStream, OnlyAWholeStreamEndsCleanly) {
  for (const std::string_view how : {"ended", "closed", "dropped", "aborted", "closed within a write"}) {
    block_on([&]() -> Promise<void> {
      SocketPair pair = co_await secure_pair();
      co_await pair.served.write("some");
      if (how == "closed within a write") pair.served.write(std::string(32 * mebibyte, 'x'));
      if (how == "ended") co_await pair.served.end();
      if (how.starts_with("closed")) pair.served.close();
      if (how == "dropped") pair.served = {};
      if (how == "aborted") pair.served.abort();
      EXPECT_EQ(co_await pair.client.read_exactly(4), "some") << how;
      const auto rest = co_await read_to_end(pair.client).settled();
      EXPECT_EQ(rest.has_value(), how != "aborted" && how != "closed within a write") << how;
      pair.client.close();
    });
  }
}

TEST(TlsStream, StillWritesAfterThePeerHasEnded) {
  block_on([]() -> Promise<void> {
    const SocketPair pair = co_await secure_pair();
    const Promise<std::string> answer = round_trip(pair.client, "question");
    EXPECT_EQ(co_await read_to_end(pair.served), "question");
    EXPECT_EQ(code_of(failure_of([&] { return pair.served.detach(); })), std::errc::operation_not_supported);
    EXPECT_EQ(pair.served.remote_address(), pair.client.local_address());
    co_await pair.served.write("answer");
    co_await pair.served.end();
    EXPECT_EQ(co_await answer, "answer");
  });
}

TEST(TlsStream, ServerClosesAndLoopEndsWithEverythingWaiting) {
  const std::size_t before = (block_on([] {}), descriptors_in_use());
  for (const bool closes : {true, false}) {
    const auto main = [&]() -> Promise<void> {
      const SocketPair pair = co_await secure_pair();
      const net::Socket silent = co_await net::connect(loopback, pair.server.port());
      const net::Binding deaf = std::move(net::bind(loopback, 0).front());
      tls::connect(loopback, deaf.port(), trusting()).mark_handled();
      pair.server.on_error([](const std::exception_ptr& failure) { ADD_FAILURE() << describe(failure); });
      const Promise<void> writing = pair.served.write(std::string(32 * mebibyte, 'x'));
      co_await sleep_for(1s);
      if (closes) {
        co_await pair.server.close(1s);
        EXPECT_EQ(code_of(co_await writing.settled()), errc::cancelled);
        EXPECT_FALSE(co_await read_to_end(pair.client).settled());
      }
      exit_loop(0);
    };
    EXPECT_EQ(run(main, virtual_time()), 0);
  }
  EXPECT_EQ(descriptors_in_use(), before);
}

TEST(TlsStream, ClosingServerWaitsForAHandshakeOnlyIfItHasBegun) {
  const auto main = []() -> Promise<void> {
    const net::Server server = secure_echo(identity_of("server"), {.handshake_timeout = 2s});
    const net::Socket silent = co_await net::connect(loopback, server.port());
    const net::Socket begun = co_await net::connect(loopback, server.port());
    co_await sleep_for(1s);
    co_await begun.write("\x16\x03\x01");
    const time_point began = now();
    const Promise<void> closed = server.close();
    EXPECT_EQ(co_await silent.read(), "");
    EXPECT_EQ(now(), began);
    co_await closed;
    EXPECT_GE(now() - began, 1s);
  };
  block_on(main, virtual_time());
}

TEST(TlsStream, UnreffedSocketsLetTheLoopEnd) {
  block_on([]() -> Promise<void> {
    const SocketPair pair = co_await secure_pair();
    for (const net::Socket& socket : {pair.client, pair.served}) socket.unref(), socket.read();
  });
}

}  // namespace
}  // namespace rondo::testing
