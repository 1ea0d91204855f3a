// What the peer of a socket that closes gets to see.
#include <sys/socket.h>

#include "support/network.hpp"
#include "support/process_use.hpp"

namespace rondo::testing {
namespace {

// All of it is in the kernel when this resolves, and most has not been sent.
Promise<std::size_t> fill_send_buffer(SocketPair pair) {
  pair.client.set_receive_buffer_size(32768);
  pair.served.set_send_buffer_size(200'000);
  constexpr std::size_t size = 300'000;
  co_await pair.served.write(patterned(size));
  co_return size;
}

TEST(Closing, AwaitedBytesArriveThoughThePeerTalks) {
  for (const bool is_dropped : {true, false}) {
    const auto main = [&]() -> Promise<void> {
      SocketPair pair = co_await connected_pair();
      const std::size_t size = co_await fill_send_buffer(pair);
      is_dropped ? void(pair.served = {}) : pair.served.close();
      const Promise<void> closing = pair.server.close(1h);
      co_await sleep_for(1s);
      co_await pair.client.write("still here");
      co_await sleep_for(1s);
      EXPECT_TRUE(co_await read_to_end(pair.client) == patterned(size));
      co_await closing;
    };
    block_on(main, virtual_time());
  }
}

TEST(Closing, LingersOnlyWhileThePeerProgressesAndTheGraceLasts) {
  for (const auto grace : {5s, 3600s}) {
    const auto main = [&]() -> Promise<void> {
      SocketPair pair = co_await connected_pair();
      co_await fill_send_buffer(pair);
      const std::size_t before = descriptors_in_use();
      const time_point began = now();
      pair.served.close();
      co_await pair.server.close(grace);
      EXPECT_GE(now() - began, std::min(grace, 30s));
      EXPECT_LT(now() - began, std::min(grace, 60s) + 1s);
      EXPECT_EQ(descriptors_in_use(), before - 2);
    };
    block_on(main, virtual_time());
  }
}

TEST(Closing, WriteThatIsCutShortResetsTheConnection) {
  for (const std::string_view how : {"dropped", "closed", "server closed"}) {
    block_on([&]() -> Promise<void> {
      SocketPair pair = co_await connected_pair();
      std::stop_source stop;
      pair.served.write(std::string(20 * mebibyte, 'x'), stop.get_token());
      if (how == "dropped") stop.request_stop(), pair.served = {};
      if (how == "closed") pair.served.close();
      if (how == "server closed") co_await pair.server.close(0s);
      EXPECT_EQ(code_of(co_await read_to_end(pair.client).settled()), std::errc::connection_reset) << how;
    });
  }
}

TEST(Closing, LoopsEndResetsAWriteThatWaits) {
  block_on([]() -> Promise<void> {
    const SocketPair pair = co_await connected_pair();
    const auto write_and_exit = [](Port<int, int>&, net::DetachedSocket detached) {
      net::Socket(std::move(detached)).write(std::string(20 * mebibyte, 'x'));
      exit_loop(0);
    };
    co_await start_worker<int, int>(write_and_exit, pair.served.detach()).exited();
    EXPECT_EQ(code_of(co_await read_to_end(pair.client).settled()), std::errc::connection_reset);
  });
}

TEST(Closing, HandlerThatFailsHalfWayResetsTheConnection) {
  block_on([]() -> Promise<void> {
    const net::Server server = net::listen(loopback, 0, [](net::Socket socket) -> Promise<void> {
      co_await socket.write("the first half");
      throw std::runtime_error("boom");
    });
    server.on_error([](const std::exception_ptr&) {});
    EXPECT_EQ(code_of(co_await net::connect(loopback, server.port()).then(read_to_end).settled()),
              std::errc::connection_reset);
    co_await server.close();
  });
}

TEST(Closing, SocketThatAHandlerDropsEndsWhileTheHandlerGoesOn) {
  block_on([]() -> Promise<void> {
    const auto [released, release] = make_promise();
    const net::Server server = net::listen(loopback, 0, [&](net::Socket socket) -> Promise<void> {
      co_await socket.write("all of it");
      socket = {};
      co_await released;
    });
    EXPECT_EQ(co_await net::connect(loopback, server.port()).then(read_to_end), "all of it");
    release.resolve();
    co_await server.close();
  });
}

TEST(Closing, UnixSocketCannotResetSoItFinishesACancelledWrite) {
  const SocketFolder folder;
  block_on([&]() -> Promise<void> {
    const net::Server server = net::listen_unix(folder / "socket", [](const net::Socket& socket) {
      std::stop_source stop;
      socket.write(patterned(4 * mebibyte), stop.get_token());
      stop.request_stop();
    });
    const net::Socket client = co_await net::connect_unix(folder / "socket");
    client.write(std::string(150'000, 'u'));  // never read
    EXPECT_TRUE(co_await read_to_end(client) == patterned(4 * mebibyte));
    co_await server.close();
  });
}

TEST(Closing, TokenStopsWhenTheServerBeginsToClose) {
  const auto main = []() -> Promise<void> {
    const SocketPair pair = co_await connected_pair();
    const Promise<void> serving = pair.served.read(pair.server.closing_token()).catch_error([&](const auto&) {
      pair.served.write("bye");
      pair.served.close();
    });
    co_await sleep_for(1s);
    const time_point began = now();
    co_await pair.server.close(1h);
    EXPECT_EQ(now(), began);
    EXPECT_EQ(co_await read_to_end(pair.client), "bye");
  };
  block_on(main, virtual_time());
}

}  // namespace
}  // namespace rondo::testing
