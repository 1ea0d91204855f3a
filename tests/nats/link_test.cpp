// The link to the server is slow, or cut. Each transfer takes about twice the silence_limit.
#include "cluster.hpp"
#include "proxy.hpp"
#include "send_window.hpp"

namespace rondo::testing {
namespace {

using Texts = nats::BroadcastChannel<std::string>;

constexpr std::chrono::seconds short_limit{1};
constexpr double slow = 1'250'000;  // 10 Mbit/s

// `count` messages, of 2.5 MB in all, go from one connection to the other.
void expect_whole_transfer(const nats::Options& sending, const nats::Options& receiving, int count) {
  with_connection(sending, [&](nats::Connection sender) -> Promise<void> {
    const nats::Connection receiver = co_await nats::connect(receiving);
    const Texts heard(receiver, "bulk");
    co_await receiver.flush();
    const Texts posted(sender, "bulk");
    const std::string block(2'500'000 / count, 'x');
    for (int sent = 0; sent < count; ++sent) EXPECT_TRUE(posted.post(block));
    co_await sender.flush();
    for (int taken = 0; taken < count; ++taken) EXPECT_TRUE((co_await heard.receive()) == block);
  });
}

TEST(NatsLink, IsAliveWhileOneLongMessageLeaves) {
  const Server server("max_payload: 3000000");
  const Proxy proxy(server, {.rate_to_server = slow});
  expect_whole_transfer(proxy.options(short_limit), server.options(), 1);
}

TEST(NatsLink, IsAliveWhileOneLongMessageArrives) {
  const Server server("max_payload: 3000000");
  const Proxy proxy(server, {.rate_to_client = slow});
  expect_whole_transfer(server.options(), proxy.options(short_limit), 1);
}

TEST(NatsLink, IsAliveWhileABurstCrossesAProxyThatBuffersEverything) {
  const Server server;
  const Proxy proxy(server, {.rate_to_server = slow, .buffer = 100'000'000});
  expect_whole_transfer(proxy.options(short_limit), server.options(), 25);
}

TEST(NatsLink, ACallBehindABurstIsNotTakenForLostAndOneThatExpiresThereIsNotSent) {
  const Server server;
  Responder responder(server);
  const Proxy proxy(server, {.rate_to_server = slow});
  with_connection(proxy.options(short_limit), [](nats::Connection connection) -> Promise<void> {
    const Texts posted(connection, "bulk");
    for (int sent = 0; sent < 25; ++sent) posted.post(std::string(100'000, 'x'));
    const auto hasty = co_await nats::RemotePool(connection, {.timeout = 200ms}).run(punch, 1).settled();
    EXPECT_TRUE(failed(hasty, errc::timed_out));
    EXPECT_EQ(co_await nats::RemotePool(connection).run(punch, 2), 2);
  });
  EXPECT_FALSE(mentions(responder.output(), "ticket 1"));
}

TEST(NatsLink, ResultsThatQueueAtTheResponderAreNotTakenForLost) {
  const Server server;
  const Proxy proxy(server, {.rate_to_server = slow});
  with_connection(server.options(short_limit), [&](nats::Connection connection) -> Promise<void> {
    const nats::Connection serving = co_await nats::connect(proxy.options(short_limit));
    const Pool pool(PoolOptions{.workers = 1});
    const nats::Service service =
        nats::serve(serving, pool, blanks, [](std::size_t size) { return std::string(size, ' '); });
    co_await serving.flush();
    std::vector<Promise<std::string>> calls(50);
    std::ranges::generate(calls, [&] { return nats::RemotePool(connection).run(blanks, 50'000); });
    co_await connection.flush();
    const Promise<void> closed = service.close(1h);
    const auto results = co_await all(std::move(calls)).settled();
    EXPECT_TRUE(results) << describe(results.error());
    co_await closed;
  });
}

TEST(NatsLink, RequestsThatQueueOnTheWayToTheResponderAreNotTakenForLost) {
  const Server server;
  const Proxy proxy(server, {.rate_to_client = slow});
  with_connection(server.options(short_limit), [&](nats::Connection connection) -> Promise<void> {
    const nats::Connection serving = co_await nats::connect(proxy.options());
    nats::serve(serving, Pool(PoolOptions{.workers = 1}), complain, [](const std::string&) {});
    co_await serving.flush();
    std::vector<Promise<void>> calls(50);
    std::ranges::generate(calls, [&] { return nats::RemotePool(connection).run(complain, std::string(50'000, 'x')); });
    const auto results = co_await all(std::move(calls)).settled();
    EXPECT_TRUE(results) << describe(results.error());
    co_await serving.close();
  });
}

TEST(NatsLink, NothingFromBeforeACutIsSentAfterIt) {
  const Server server;
  Responder responder(server);
  const PlainClient witness(server, "rondo.broadcast.bulk");
  Proxy proxy(server);
  with_connection(proxy.options(short_limit), [&](nats::Connection connection) -> Promise<void> {
    const Promise<void> is_back = reconnected(connection);
    const Texts posted(connection, "bulk");
    const nats::RemotePool remote(connection);
    proxy.set({.is_cut = true});
    // Enough to fill every buffer on the way, so that some still wait when the link is given up.
    std::vector<Promise<int>> calls;
    for (int sent = 0; sent < 200; ++sent) {
      posted.post(std::string(50'000, 'x'));
      calls.push_back(remote.run(punch, 1));
    }
    const std::vector<Result<int>> results = co_await all_settled(std::move(calls));
    for (const Result<int>& result : results) EXPECT_TRUE(failed(result, nats::errc::disconnected));
    proxy.close_connections();
    proxy.set({});
    co_await is_back;
    EXPECT_EQ(co_await remote.run(punch, 2), 2);
  });
  EXPECT_FALSE(mentions(responder.output(), "ticket 1"));
  witness.send("unused", "");
  EXPECT_FALSE(witness.has_heard());
}

TEST(NatsLink, TheKernelDropsWhatItStillHeldForALostConnection) {
  const Server server;
  Proxy proxy(server, {.kernel_buffer = 4096});
  with_connection(proxy.options(short_limit), [&](nats::Connection connection) -> Promise<void> {
    const Promise<void> is_back = reconnected(connection);
    const Texts posted(connection, "bulk");
    proxy.set({.is_cut = true});
    posted.post(std::string(30'000, 'x'));
    posted.post("stale");
    EXPECT_TRUE(failed(co_await connection.flush().settled(), nats::errc::disconnected));
    co_await eventually([&] { return proxy.accepted() >= 2; });
    proxy.set({});
    co_await is_back;
    co_await eventually([&] { return proxy.open_connections() == 1; });
  });
  EXPECT_FALSE(mentions(proxy.overheard(), "stale"));
}

TEST(NatsLink, ACutDuringTheLoginFailsConnectAndLeavesOtherConnectionsAlone) {
  const Server server;
  Proxy proxy(server);
  with_connection(proxy.options(), [&](nats::Connection established) -> Promise<void> {
    proxy.set({.stalls_after_info = true});
    const Promise<nats::Connection> attempt = nats::connect(proxy.options(500ms));
    co_await established.flush();  // so that it is silent for as long as the attempt
    EXPECT_TRUE(failed(co_await attempt.settled(), nats::errc::disconnected, "Timeout"));
    co_await established.flush();
    EXPECT_EQ(proxy.accepted(), 2);
  });
}

TEST(NatsLink, ACutDuringTheLoginHoldsUpNeitherReconnectingNorTheEndOfTheLoop) {
  const Server server;
  Proxy proxy(server);
  with_connection(proxy.options(short_limit), [&](nats::Connection) {
    proxy.set({.stalls_after_info = true});
    proxy.close_connections();
    return eventually([&] { return proxy.accepted() >= 3; });
  });
}

TEST(NatsLink, ALossWhileClosingIsReported) {
  const Server server;
  Proxy proxy(server);
  with_connection(proxy.options(short_limit), [&](nats::Connection connection) -> Promise<void> {
    std::error_code reported;
    connection.on_error([&](const std::exception_ptr& failure) { reported = code_of(failure); });
    proxy.set({.is_cut = true});
    Texts(connection, "news").post("last words");
    co_await connection.close();
    EXPECT_EQ(reported, nats::errc::disconnected);
  });
}

TEST(NatsLink, AResultThatTheResponderCannotHoldFailsItsCallWithTheCause) {
  const Server server;
  const Proxy proxy(server, {.rate_to_server = slow});
  with_connection(server.options(), [&](nats::Connection connection) -> Promise<void> {
    nats::Options options = proxy.options();
    options.max_buffered_bytes = 100'000;
    const nats::Connection serving = co_await nats::connect(options);
    nats::serve(serving, Pool(PoolOptions{.workers = 1}), blanks,
                [](std::size_t size) { return std::string(size, ' '); });
    co_await serving.flush();
    std::vector<Promise<std::string>> calls(100);
    std::ranges::generate(calls, [&] { return nats::RemotePool(connection).run(blanks, 50'000); });
    const auto results = co_await all_settled(std::move(calls));
    EXPECT_TRUE(results.front());
    EXPECT_FALSE(std::ranges::all_of(results, [](const auto& result) { return static_cast<bool>(result); }));
    for (const auto& result : results) {
      EXPECT_TRUE(result || failed(result, nats::errc::responder_lost, "max_buffered_bytes"));
    }
    co_await serving.close();
  });
}

TEST(NatsLink, AFrozenServerIsNoticedAlthoughItsKernelAcknowledgesATrickle) {
  Server server;
  with_connection(server.options(short_limit), [&](nats::Connection connection) -> Promise<void> {
    const Texts posted(connection, "trickle");
    server.process->freeze();
    int posts = 0;
    for (; posts < 500 && posted.post("x"); ++posts) co_await sleep_for(20ms);
    EXPECT_LT(posts, 500);
    server.process->signal(SIGCONT);
  });
}

TEST(NatsSendWindow, FollowsTheRateOfTheLinkAndGrowsOnlyWhenFull) {
  nats::detail::SendWindow window(1s);
  const auto fill = [&](std::chrono::duration<double> round_trip) {
    int kibibytes = 0;
    for (; window.has_room(); ++kibibytes) window.add(1024);
    EXPECT_TRUE(window.needs_ping());
    window.confirm(window.ping(), round_trip);
    return kibibytes;
  };
  window.add(40'000);
  window.confirm(window.ping(), 1ms);
  for (const int expected : {64, 128, 256, 512, 1024, 2048, 4096, 8192}) EXPECT_EQ(fill(1ms), expected);
  EXPECT_EQ(fill(8s), 8192);
  EXPECT_EQ(fill(1h), 1024);
  EXPECT_EQ(fill(1s), 64);
}

}  // namespace
}  // namespace rondo::testing
