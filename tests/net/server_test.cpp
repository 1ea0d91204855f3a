#include <set>

#include "support/network.hpp"

namespace rondo::testing {
namespace {

TEST(Server, PortInUseIsAnErrorHoweverEitherSideShares) {
  block_on([] {
    for (const std::size_t first : {1U, 3U}) {
      const auto taken = net::bind(loopback, 0, first);
      for (const std::size_t second : {1U, 3U}) {
        const auto failure = failure_of([&] { net::bind(loopback, taken[0].port(), second); });
        EXPECT_EQ(code_of(failure), std::errc::address_in_use);
        EXPECT_PRED2(mentions, describe(failure), "listen on " + to_string(taken[0].address()));
      }
    }
    EXPECT_EQ(code_of(failure_of([] { net::bind(loopback, 0, 0); })), std::errc::invalid_argument);
  });
}

TEST(Server, SeveralLoopsShareOnePort) {
  block_on([]() -> Promise<void> {
    const auto entry = [](Port<int, int>&, net::Binding binding, std::size_t index) {
      net::listen(std::move(binding), [index](const net::Socket& socket) { socket.write(std::to_string(index)); });
    };
    std::vector<net::Binding> bindings = net::bind(loopback, 0, 3);
    const std::uint16_t port = bindings[0].port();
    for (std::size_t index = 0; index < 3; ++index) {
      start_worker<int, int>(entry, std::move(bindings[index]), index).unref();
    }
    std::set<std::string> seen;
    for (int count = 0; count < 200 && seen.size() < 3; ++count) seen.insert(co_await ask(port, ""));
    EXPECT_EQ(seen, (std::set<std::string>{"0", "1", "2"}));
  });
}

TEST(Server, FailingHandlerLosesOnlyItsOwnSocket) {
  Log reported;
  block_on([&]() -> Promise<void> {
    int calls = 0;
    std::vector<net::Socket> kept;
    const net::Server server = net::listen(loopback, 0, [&](const net::Socket& socket) -> Promise<void> {
      if (++calls == 3) return echo(socket);
      kept.push_back(socket);
      if (calls == 1) throw std::runtime_error("at once");
      return yield().then([] { throw std::runtime_error("later"); });
    });
    server.on_error([&](const std::exception_ptr& failure) { reported.push_back(describe(failure)); });
    for (int count = 0; count < 2; ++count) {
      const net::Socket socket = co_await net::connect(loopback, server.port());
      const std::string nothing = co_await read_to_end(socket);
      EXPECT_EQ(nothing, "");
    }
    const std::string third = co_await ask(server.port(), "served");
    EXPECT_EQ(third, "served");
    co_await server.close();
  });
  EXPECT_EQ(reported, (Log{"at once", "later"}));
}

TEST(Server, FailureGoesToStandardErrorWithoutAListener) {
  ::testing::internal::CaptureStderr();
  block_on([]() -> Promise<void> {
    const net::Server server = net::listen(loopback, 0, [](const net::Socket&) { throw std::runtime_error("boom"); });
    co_await ask(server.port(), "").settled();
    co_await server.close();
  });
  EXPECT_PRED2(mentions, ::testing::internal::GetCapturedStderr(), "boom");
}

TEST(Server, CoroutineHandlerKeepsItsCapturesAndItsSocket) {
  block_on([]() -> Promise<void> {
    const net::Server server =
        net::listen(loopback, 0, [greeting = std::string(40, 'g')](const net::Socket& socket) -> Promise<void> {
          const std::string name = co_await read_to_end(socket);
          co_await socket.write(greeting + name);
        });
    const std::string received = co_await ask(server.port(), "!");
    EXPECT_EQ(received, std::string(40, 'g') + "!");
    co_await server.close();
  });
}

TEST(Server, CloseStopsAcceptingThenDrains) {
  const auto main = []() -> Promise<void> {
    const SocketPair pair = co_await connected_pair(own_loopback);
    const time_point began = now();
    const Promise<void> closing = pair.server.close(1h);
    const auto refused = co_await net::connect(own_loopback, pair.server.port()).settled();
    EXPECT_EQ(code_of(refused), std::errc::connection_refused);
    set_timeout([&] { pair.served.close(); }, 1min);
    co_await closing;
    EXPECT_EQ(now() - began, 1min);
    co_await pair.server.close(1h);
    EXPECT_EQ(now() - began, 1min);
  };
  block_on(main, virtual_time());
}

TEST(Server, CloseCancelsWhatOutlastsTheShortestGrace) {
  const auto main = []() -> Promise<void> {
    const net::Server server = net::listen(loopback, 0, echo);
    server.on_error([](const std::exception_ptr& failure) { ADD_FAILURE() << describe(failure); });
    const net::Socket client = co_await net::connect(loopback, server.port());
    client.write("x");
    co_await client.read();

    const time_point began = now();
    std::stop_source stop;
    const Promise<void> given_up = server.close(1h, stop.get_token());
    stop.request_stop();
    const auto outcome = co_await given_up.settled();
    EXPECT_EQ(code_of(outcome), errc::cancelled);
    server.close(5s);
    co_await server.close(2h);
    EXPECT_EQ(now() - began, 5s);
    const std::string rest = co_await read_to_end(client);
    EXPECT_EQ(rest, "");
  };
  block_on(main, virtual_time());
}

TEST(Server, KeepsItsLoopAliveWithoutAHandleUnlessUnreffed) {
  for (const bool has_ref : {true, false}) {
    const auto main = [&] {
      const net::Server server = net::listen(loopback, 0, echo);
      if (!has_ref) server.unref();
      set_timeout([] { exit_loop(3); }, 1h).unref();
    };
    EXPECT_EQ(run(main, virtual_time()), has_ref ? 3 : 0);
  }
}

}  // namespace
}  // namespace rondo::testing
