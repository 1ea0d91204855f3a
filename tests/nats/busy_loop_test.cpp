// Messages wait for a loop that is busy. Its sleeps stand for the program's own work.
#include <thread>

#include "cluster.hpp"

namespace rondo::testing {
namespace {

TEST(NatsBusyLoop, AResultThatWaitsBehindOthersIsNotTakenForLost) {
  const Server server;
  const PlainClient responder(server, "rondo.call.punch");
  with_connection(server.options(500ms), [&](nats::Connection connection) -> Promise<void> {
    std::vector<Promise<void>> calls(150);
    std::ranges::generate(calls, [&] {
      return nats::RemotePool(connection).run(punch, 1).then([](int) { std::this_thread::sleep_for(10ms); });
    });
    std::vector<std::string> inboxes(calls.size());
    std::ranges::generate(inboxes, [&] { return responder.next().reply_to; });
    for (const std::string& inbox : inboxes) responder.send(inbox, "\x92\x06\xc0");
    for (const std::string& inbox : inboxes) responder.send(inbox, "\x92\x00\x01"s);
    const auto results = co_await all(std::move(calls)).settled();
    EXPECT_TRUE(results) << describe(results.error());
  });
}

TEST(NatsBusyLoop, AChannelReportsALossAtTheGap) {
  Server server;
  with_connection(server.options(), [&](nats::Connection connection) -> Promise<void> {
    const nats::BroadcastChannel<int> channel(connection, "news");
    co_await connection.flush();
    const auto post_and_work = [&](int number) {
      for (bool has_no_listener = true; has_no_listener;) {
        const PlainClient sender(server, "refusals");
        sender.send("rondo.broadcast.news", nats::detail::encode(number), "refusals");
        has_no_listener = sender.has_heard();
      }
      std::this_thread::sleep_for(100ms);
    };
    post_and_work(1);
    server.start();
    post_and_work(2);

    Result<std::optional<int>> next = co_await channel.receive().settled();
    if (next && *next == 1) next = co_await channel.receive().settled();  // unless the restart cut it off
    EXPECT_TRUE(failed(next, nats::errc::disconnected));
    if (!next) {
      EXPECT_EQ(co_await channel.receive(), 2);
    }
  });
}

TEST(NatsBusyLoop, ARequestThatExpiredWhileItWaitedForTheLoopNeverStarts) {
  const Server server;
  with_connection(server.options(), [&](nats::Connection connection) -> Promise<void> {
    const nats::Service service = nats::serve(connection, Pool(PoolOptions{.workers = 1}), whoami, [] { return 7; });
    co_await connection.flush();
    const PlainClient caller(server, "answers");
    caller.send("rondo.call.whoami", "\x93\x64\x00\x90"s, "answers");  // it waits for 100 ms
    std::this_thread::sleep_for(1s);
    co_await eventually([&] { return caller.has_heard(); });
    EXPECT_TRUE(caller.next().payload.starts_with("\x92\x05"));
    co_await service.close();
  });
}

}  // namespace
}  // namespace rondo::testing
