#include <ctime>
#include <deque>

#include "cluster.hpp"

namespace rondo::testing {
namespace {

using Numbers = nats::BroadcastChannel<int>;

TEST(NatsChannel, ReachesEveryProcessInOrder) {
  const Server server;
  const Responder first(server);
  const Responder second(server);
  with_connection(server.options(), [](nats::Connection connection) -> Promise<void> {
    const Numbers pings(connection, "ping");
    const Numbers pongs(connection, "pong");
    constexpr int count = 200;
    for (int number = 0; number < count; ++number) EXPECT_TRUE(pings.post(number));
    std::vector<int> times_heard(count);
    for (int heard = 0; heard < 2 * count; ++heard) {
      const int number = (co_await pongs.receive()).value();
      ++times_heard.at(number);
      if (number != 0) {
        EXPECT_LE(times_heard[number], times_heard[number - 1]);
      }
    }
    EXPECT_EQ(times_heard, std::vector<int>(count, 2));
  });
}

TEST(NatsChannel, HearsOthersOfItsNameButNotItself) {
  const Server server;
  with_connection(server.options(), [](nats::Connection connection) -> Promise<void> {
    const Numbers left(connection, "news.*");
    const Numbers right(connection, "news.*");
    const Numbers elsewhere(connection, "news.today");
    elsewhere.post(0);
    left.post(1);
    right.post(2);
    const auto heard_left = co_await left.receive();
    const auto heard_right = co_await right.receive();
    EXPECT_EQ(heard_left, 2);
    EXPECT_EQ(heard_right, 1);
    EXPECT_EQ(left.name(), "news.*");
  });
}

TEST(NatsChannel, ThousandsOpenWithoutBlockingTheLoop) {
  const auto processor_seconds = [] {
    timespec time{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) / 1e9;
  };
  const Server server;
  with_connection(server.options(), [&](nats::Connection connection) -> Promise<void> {
    std::deque<Numbers> channels;
    const double start = processor_seconds();
    for (int count = 0; count < 5000; ++count) channels.emplace_back(connection, "news");
    EXPECT_LT(processor_seconds() - start, 1.5);  // far above what a sanitizer needs
    channels.front().post(7);
    for (channels.pop_front(); !channels.empty(); channels.pop_front())
      EXPECT_EQ(co_await channels.front().receive(), 7);
  });
}

TEST(NatsChannel, EndsWhenClosedOrDestroyed) {
  const Server server;
  with_connection(server.options(), [](nats::Connection connection) -> Promise<void> {
    const Numbers closed(connection, "news");
    closed.close();
    EXPECT_FALSE(closed.post(1));
    const auto after_close = co_await closed.receive();
    EXPECT_EQ(after_close, std::nullopt);

    const auto orphan = Numbers(connection, "news").receive();
    const auto after_destruction = co_await orphan;
    EXPECT_EQ(after_destruction, std::nullopt);

    Numbers(connection, "news").on_message([](int) {});  // would keep the loop alive
    const Numbers open(connection, "news");
    co_await connection.close();
    EXPECT_TRUE(open.is_closed());
  });
}

TEST(NatsChannel, AListenerOutlivesItsHandleAndSkipsWhatItCannotDecode) {
  const Server server;
  const PlainClient client(server, "unused");
  Log log;
  with_connection(server.options(), [&](nats::Connection connection) -> Promise<void> {
    {
      const Numbers channel(connection, "news");
      channel.on_error([&](const std::exception_ptr& failure) { log.push_back(code_of(failure).message()); });
      channel.on_message([&](int number) -> Promise<void> {
        co_await sleep_for(2ms);
        log.push_back(std::to_string(number));
      });
      channel.unref();
    }
    co_await connection.flush();
    for (const char* payload : {"\x01", "\xa1x", "\xdd\xff\xff\xff\xff", "\x02"}) {
      client.send("rondo.broadcast.news", payload);
    }
    const auto has_all = [&] { return log.size() == 4; };
    co_await eventually(has_all);
  });
  EXPECT_EQ(log, (Log{"1", "undecodable payload", "undecodable payload", "2"}));
}

TEST(NatsChannel, PostsLeaveEvenIfTheLoopEndsAtOnce) {
  const Server server("max_payload: 1024");
  const PlainClient client(server, "rondo.broadcast.news");
  with_connection(server.options(), [](nats::Connection connection) {
    const nats::BroadcastChannel<std::string> channel(connection, "news");
    EXPECT_EQ(code_of(failure_of([&] { channel.post(std::string(1024, 'x')); })), nats::errc::too_large);
    channel.post("bye");
    return resolved();
  });
  EXPECT_EQ(client.next().payload, "\xa3"s + "bye");
}

TEST(NatsChannel, ASlowReaderKeepsWhatItHoldsAndThenFails) {
  const Server server;
  with_connection(server.options(), [&](nats::Connection connection) -> Promise<void> {
    nats::Options options = server.options();
    options.max_buffered_bytes = 500;
    const nats::Connection narrow = co_await nats::connect(options);
    const Numbers by_bytes(narrow, "news");
    co_await narrow.flush();
    const Numbers by_count(connection, "news", {.capacity = 2});
    const Numbers listening(connection, "news", {.capacity = 2});
    const Numbers witness(connection, "news");
    const Numbers sender(connection, "news");
    for (int number = 0; number < 5; ++number) sender.post(number);
    for (int number = 0; number < 5; ++number) co_await witness.receive();
    const auto is_full = [&] { return by_bytes.is_closed(); };
    co_await eventually(is_full);

    const std::array slow_ones{&by_count, &by_bytes};
    for (const Numbers* slow : slow_ones) {
      for (int number = 0; number < 2; ++number) {
        const auto held = co_await slow->receive();
        EXPECT_EQ(held, number);
      }
      const auto end = co_await slow->receive().settled();
      EXPECT_TRUE(failed(end, errc::queue_full, "channel 'news'"));
    }

    Log log;
    listening.on_error([&](const std::exception_ptr& failure) { log.push_back(describe(failure)); });
    listening.on_message([&](int number) { log.push_back(std::to_string(number)); });
    const auto has_failed = [&] { return log.size() == 3; };
    co_await eventually(has_failed);
    EXPECT_TRUE(mentions(log[2], "channel 'news': it fell 2 messages behind"));
  });
}

}  // namespace
}  // namespace rondo::testing
