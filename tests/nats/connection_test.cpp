#include <thread>

#include "cluster.hpp"

namespace rondo::testing {
namespace {

TEST(NatsConnection, HasNoDefaultServer) {
  EXPECT_TRUE(failed(try_connecting({}), invalid, "no server is named"));
  // On the test's own port, so that a broken check reaches nobody else.
  const Server server;
  const std::string port = ":" + std::to_string(server.port());
  for (const std::string& url : {port, " " + port, "nats://" + port, "nats://ali:sesame@" + port}) {
    EXPECT_TRUE(failed(try_connecting({.servers = {url}}), invalid, "servers[0] names no host")) << url;
  }
  EXPECT_TRUE(failed(try_connecting({.servers = {server.url() + "00000"}}), invalid, "servers[0] has no valid port"));
  EXPECT_TRUE(failed(try_connecting(server.options(1ms)), invalid, "silence_limit"));
}

TEST(NatsConnection, FailsWhenTheServerIsDown) {
  Server server;
  server.process->kill();
  EXPECT_TRUE(failed(try_connecting({.servers = {"nats://ali:sesame@" + server.address()}}), nats::errc::disconnected));
  EXPECT_TRUE(failed(try_connecting({.servers = {"nats://" + server.address() + "sesame"}}), invalid));
}

TEST(NatsConnection, TriesEachServerAndMovesToAnother) {
  std::array<Server, 3> servers{Server("max_payload: 1000"), Server("max_payload: 1001"), Server()};
  servers[2].process->kill();
  with_connection({.servers = {servers[0].url(), servers[1].address(), servers[2].url()}, .reconnect_wait = 1h},
                  [&](nats::Connection connection) -> Promise<void> {
                    const std::size_t first = connection.max_payload() - 1000;
                    const Promise<void> has_moved = reconnected(connection);
                    servers.at(first).process->kill();
                    co_await has_moved;
                    EXPECT_EQ(connection.max_payload(), 1001 - first);
                  });
}

TEST(NatsConnection, ACancelledFlushLeavesTheOthersWaiting) {
  Server server;
  with_connection(server.options(), [&](nats::Connection connection) -> Promise<void> {
    server.process->freeze();
    std::stop_source stop;
    const Promise<void> cancelled = connection.flush(stop.get_token());
    const Promise<void> kept = connection.flush();
    stop.request_stop();
    EXPECT_TRUE(failed(co_await cancelled.settled(), errc::cancelled));
    EXPECT_TRUE(failed(co_await connection.flush(stop.get_token()).settled(), errc::cancelled));
    server.process->signal(SIGCONT);
    co_await kept;
  });
}

TEST(NatsConnection, ConnectingCanBeCancelledWhileTheServerSaysNothing) {
  Server server;
  server.process->freeze();
  block_on([&]() -> Promise<void> {
    std::stop_source stop;
    set_timeout([&] { stop.request_stop(); }, 5ms);
    const nats::Options options = server.options();
    const auto result = co_await nats::connect(options, stop.get_token()).settled();
    EXPECT_TRUE(failed(result, errc::cancelled));
    server.process->signal(SIGCONT);
  });
}

TEST(NatsConnection, MovesToAnAnnouncedServerOnlyIfAskedTo) {
  // max_payload tells which server a connection is on.
  const std::string member = "cluster { name: pair, listen: '127.0.0.1:-1', routes: [";
  Server named("max_payload: 1000\n" + member + "] }");
  const std::string route = named.process->await_line("Listening for route connections on ");
  const Server announced("max_payload: 2000\n" + member + "'nats://" + route + "'] }");
  const PlainClient witness(named, "unused");
  with_connection(named.options(), [&](nats::Connection staying) -> Promise<void> {
    const auto is_announced = [&] { return witness.knows_other_servers(); };
    co_await eventually(is_announced);
    nats::Options options = named.options();
    options.use_announced_servers = true;
    const nats::Connection moving = co_await nats::connect(options);
    moving.on_error([](const std::exception_ptr&) {});
    const nats::BroadcastChannel<int> news(moving, "news");
    const Promise<void> has_moved = reconnected(moving);
    const Promise<void> is_back = reconnected(staying);
    co_await staying.flush();  // so it has had the announcement too
    EXPECT_EQ(moving.max_payload(), 1000U);

    named.process->kill();
    co_await has_moved;
    EXPECT_EQ(moving.max_payload(), 2000U);
    const auto gap = co_await news.receive().settled();
    EXPECT_TRUE(failed(gap, nats::errc::disconnected));
    co_await moving.flush();
    PlainClient(announced, "unused").send("rondo.broadcast.news", "\x07");
    const std::optional<int> heard = co_await news.receive();
    EXPECT_EQ(heard, 7);

    named.start("max_payload: 3000");
    co_await is_back;
    EXPECT_EQ(staying.max_payload(), 3000U);
  });
}

TEST(NatsConnection, CloseWaitsForCallsUntilItsGraceIsOver) {
  const Server server;
  const Responder responder(server);
  with_connection(server.options(), [](nats::Connection connection) -> Promise<void> {
    const nats::RemotePool remote(connection);
    const Promise<int> quick = remote.run(nap, 20);
    const Promise<int> endless = remote.run(nap, 1'000'000);
    const Promise<void> closed = connection.close(1h);
    const auto late = co_await remote.run(add, 1, 1).settled();
    EXPECT_TRUE(failed(late, errc::closed));
    co_await quick;
    connection.close(0ms);
    const auto cut_short = co_await endless.settled();
    EXPECT_TRUE(failed(cut_short, errc::closed));
    co_await closed;
    co_await connection.close();
    const auto flushed = co_await connection.flush().settled();
    EXPECT_TRUE(failed(flushed, errc::closed));
  });
}

long open_descriptors() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), std::filesystem::directory_iterator());
}

TEST(NatsConnection, ClosesWhenItsLastHandleGoes) {
  const Server server;
  with_connection(server.options(), [&](nats::Connection) -> Promise<void> {
    co_await sleep_for(1ms);  // the loop opens a descriptor for its first timer
    const long before = open_descriptors();
    for (int round = 0; round < 10; ++round) co_await nats::connect(server.url());
    const auto is_level = [&] { return open_descriptors() == before; };
    co_await eventually(is_level);
  });
}

TEST(NatsConnection, BelongsToItsLoopAndMayOutliveIt) {
  const Server server;
  std::optional<nats::Connection> kept;
  std::optional<nats::BroadcastChannel<int>> channel;
  with_connection(server.options(), [&](nats::Connection connection) {
    kept = connection;
    channel.emplace(connection, "news");
    std::thread([&] {
      EXPECT_EQ(code_of(failure_of([&] { nats::RemotePool(connection).run(whoami); })), errc::wrong_thread);
      EXPECT_EQ(code_of(failure_of([&] { channel->post(1); })), errc::wrong_thread);
    }).join();
    return resolved();
  });
  EXPECT_FALSE(kept->is_connected());
  EXPECT_FALSE(channel->post(1));
}

}  // namespace
}  // namespace rondo::testing
