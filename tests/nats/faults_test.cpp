// Processes of both kinds die, freeze and come back in the middle of the work.
#include <rondo/net.hpp>
#include <thread>

#include "cluster.hpp"
#include "connection_core.hpp"

namespace rondo::testing {
namespace {

TEST(NatsFaults, AKilledResponderFailsItsCallLongBeforeTheDeadline) {
  const Server server;
  Responder doomed(server);
  with_connection(server.options(2s), [&](nats::Connection connection) -> Promise<void> {
    const Promise<int> call = nats::RemotePool(connection, {.timeout = 1h}).run(nap, 1'000'000);
    co_await printed(doomed, "napping");
    Responder other(server);
    doomed.kill();
    const auto result = co_await call.settled();
    EXPECT_TRUE(failed(result, nats::errc::responder_lost));
    EXPECT_FALSE(mentions(other.output(), "napping"));
  });
}

TEST(NatsFaults, AnswersToLaterCallsDoNotHideALostOne) {
  const Server server;
  const Responder responder(server);
  const PlainClient mute(server, "rondo.call.unanswered");
  with_connection(server.options(1s), [&](nats::Connection connection) -> Promise<void> {
    const nats::RemotePool remote(connection, {.timeout = 10s});
    bool has_settled = false;
    const Promise<void> call = remote.run(nats::Function<void()>("unanswered")).finally([&] { has_settled = true; });
    call.mark_handled();
    while (!has_settled) co_await remote.run(nap, 10);
    EXPECT_TRUE(failed(co_await call.settled(), nats::errc::responder_lost));
  });
}

TEST(NatsFaults, ARetryGoesToAnotherResponder) {
  const Server server;
  Responder frozen(server);
  with_connection(server.options(2s), [&](nats::Connection connection) -> Promise<void> {
    frozen.freeze();
    const Promise<int> call = nats::RemotePool(connection, {.retries = 20}).run(whoami);
    co_await connection.flush();
    frozen.kill();
    const Responder successor(server);
    const int answered_by = co_await call;
    EXPECT_EQ(answered_by, successor.id());
  });
}

TEST(NatsFaults, ASlowFunctionIsNotTakenForLost) {
  const Server server;
  const Responder responder(server);
  with_connection(server.options(2s), [&](nats::Connection connection) -> Promise<void> {
    const int answered_by = co_await nats::RemotePool(connection).run(nap, 2600);
    EXPECT_EQ(answered_by, responder.id());
  });
}

TEST(NatsFaults, ACallerThatEndsStopsItsFunction) {
  const Server server;
  Responder responder(server);
  run([&]() -> Promise<void> {
    const nats::Options options = server.options(6s);
    const nats::Connection connection = co_await nats::connect(options);
    nats::RemotePool(connection, {.timeout = 1h}).run(nap, 1'000'000);
    co_await printed(responder, "napping");
    exit_loop();
  });
  EXPECT_EQ(responder.await_line("stopped"), "");
}

TEST(NatsFaults, AServerRestartFailsCallsAndThenEverythingWorksAgain) {
  Server server;
  Responder responder(server);
  with_connection(server.options(), [&](nats::Connection connection) -> Promise<void> {
    std::error_code reported;
    int reconnects = 0;
    connection.on_error([&](const std::exception_ptr& failure) { reported = code_of(failure); });
    connection.on_reconnect([&] { ++reconnects; });
    const nats::RemotePool remote(connection);
    const nats::BroadcastChannel<int> pings(connection, "ping");
    const nats::BroadcastChannel<int> pongs(connection, "pong");
    const Promise<int> interrupted = remote.run(nap, 1'000'000);
    co_await printed(responder, "napping");

    server.process->kill();
    const auto result = co_await interrupted.settled();
    EXPECT_TRUE(failed(result, nats::errc::disconnected, "before the reply came"));
    EXPECT_EQ(reported, nats::errc::disconnected);
    EXPECT_FALSE(connection.is_connected());
    EXPECT_FALSE(pings.post(1));
    const auto gap = co_await pongs.receive().settled();
    EXPECT_TRUE(failed(gap, nats::errc::disconnected, "may have been missed"));
    const auto flushed = co_await connection.flush().settled();
    EXPECT_TRUE(failed(flushed, nats::errc::disconnected));
    const auto unsent = co_await remote.run(punch, 1).settled();
    EXPECT_TRUE(failed(unsent, nats::errc::disconnected, "not sent"));
    const Promise<int> patient = nats::RemotePool(connection, {.retries = 100}).run(punch, 2);

    server.start();
    co_await patient;
    co_await printed(responder, "reconnected");
    EXPECT_EQ(reconnects, 1);
    EXPECT_FALSE(mentions(responder.output(), "ticket 1"));
    EXPECT_TRUE(pings.post(3));
    const std::optional<int> pong = co_await pongs.receive();
    EXPECT_EQ(pong, 3);
  });
}

TEST(NatsFaults, AnAttemptToReconnectThatHearsNothingIsGivenUp) {
  Server server;
  with_connection(server.options(2s), [&](nats::Connection connection) -> Promise<void> {
    const Promise<void> is_back = reconnected(connection);
    server.process->kill();
    auto attempt = make_promise<net::Socket>();
    const net::Server mute = net::listen(own_loopback, server.port(), [&](net::Socket socket) {
      std::exchange(attempt.resolver, {}).resolve(std::move(socket));
      mute.close(1h);
    });
    const net::Socket held_open = co_await std::move(attempt.promise);
    server.start();
    co_await is_back;
    held_open.close();
  });
}

TEST(NatsFaults, ACallThatComesBeforeTheNewsOfAFailureGetsItsCause) {
  const Server server;
  with_connection(server.options(), [](nats::Connection connection) -> Promise<void> {
    nats::detail::ConnectionCore::of(connection, "test").transport->finish(detail::lack_of_memory());
    while (connection.is_connected()) std::this_thread::yield();  // so the loop hears nothing yet
    const auto result = co_await nats::RemotePool(connection).run(punch, 1).settled();
    EXPECT_TRUE(!result && detail::is_bad_alloc(result.error()));
  });
}

TEST(NatsFaults, AFrozenServerNeitherBlocksTheLoopNorFillsMemory) {
  Server server;
  nats::Options options = server.options(2s);
  options.max_buffered_bytes = 1 << 20;
  with_connection(options, [&](nats::Connection connection) -> Promise<void> {
    const nats::BroadcastChannel<std::string> channel(connection, "bulk");
    server.process->freeze();
    const Promise<long> call = nats::RemotePool(connection).run(add, 1, 1);
    const std::string block(500'000, 'x');
    const std::exception_ptr refusal = failure_of([&] {
      for (int posts = 0; posts < 200; ++posts) channel.post(block);
    });
    EXPECT_EQ(code_of(refusal), errc::queue_full);
    const auto result = co_await call.settled();
    EXPECT_TRUE(failed(result, nats::errc::disconnected));

    server.process->signal(SIGCONT);
    const auto is_back = [&] { return connection.is_connected(); };
    co_await eventually(is_back);
    co_await connection.flush();
    EXPECT_TRUE(channel.post(block));
  });
}

TEST(NatsFaults, AResponderDrainsOnSigterm) {
  const Server server;
  Responder leaving(server);
  const Responder staying(server);
  with_connection(server.options(), [&](nats::Connection connection) -> Promise<void> {
    const nats::RemotePool remote(connection);
    std::vector<Promise<int>> calls;
    for (int index = 0; index < 200; ++index) {
      calls.push_back(remote.run(nap, 200));
      if (index == 40) co_await printed(leaving, "napping");
      if (index == 40) leaving.signal(SIGTERM);
      co_await connection.flush();
    }
    const std::vector<int> processes = co_await all(std::move(calls));
    EXPECT_GT(std::ranges::count(processes, leaving.id()), 0);
    EXPECT_EQ(leaving.wait(), 0) << leaving.output();
    EXPECT_FALSE(mentions(leaving.output(), "stopped"));
  });
}

// Eight callers without retries, while a responder and then the server are killed and replaced.
TEST(NatsFaults, EveryCallSettlesAndNoneRunsTwice) {
  Server server;
  Responder first(server);
  Responder second(server);
  std::optional<Responder> third;
  std::vector<int> answered;
  with_connection(server.options(2s), [&](nats::Connection connection) -> Promise<void> {
    int next_ticket = 0;
    bool is_over = false;
    const auto call_repeatedly = [&]() -> Promise<void> {
      while (!is_over) {
        const auto result = co_await nats::RemotePool(connection).run(punch, next_ticket++).settled();
        if (result) answered.push_back(*result);
        EXPECT_TRUE(result || code_of(result).category() == nats::error_category()) << describe(result.error());
        co_await sleep_for(5ms);
      }
    };
    const auto progress = [&] {
      return eventually([&, goal = answered.size() + 50] { return answered.size() >= goal; });
    };
    std::vector<Promise<void>> callers(8);
    std::ranges::generate(callers, std::cref(call_repeatedly));

    co_await progress();
    first.kill();
    third.emplace(server);
    co_await progress();
    server.start();
    co_await progress();
    is_over = true;
    co_await all(std::move(callers));
  });
  std::map<int, int> runs;
  std::istringstream lines(first.output() + second.output() + third->output());
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("ticket ")) {
      EXPECT_EQ(++runs[std::stoi(line.substr(7))], 1) << line;
    }
  }
  for (const int ticket : answered) EXPECT_EQ(runs[ticket], 1);
}

}  // namespace
}  // namespace rondo::testing
