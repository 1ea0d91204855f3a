// Services on the test's own loop.
#include <atomic>

#include "cluster.hpp"

namespace rondo::testing {
namespace {

// Holds a worker until the test lets it go.
struct WorkerGate {
  std::atomic<int> entered{0};
  std::atomic<bool> is_open{false};
} gate;

int pass_gate(int number) {
  ++gate.entered;
  gate.is_open.wait(false);
  return number;
}

class NatsService : public ::testing::Test {
 protected:
  NatsService() {
    gate.entered = 0;
    gate.is_open = false;
  }
  ~NatsService() override { open_gate(); }

  static void open_gate() {
    gate.is_open = true;
    gate.is_open.notify_all();
  }
  static Promise<void> someone_entered() {
    return eventually([] { return gate.entered != 0; });
  }

  const Server server;
  const Pool pool{PoolOptions{.workers = 1}};
};

TEST_F(NatsService, NamesAreNeverWildcards) {
  with_connection(server.options(), [this](nats::Connection connection) -> Promise<void> {
    using Named = nats::Function<int()>;
    const nats::RemotePool remote(connection);
    const std::vector<Named> served{
        Named("*"), Named(">"), Named("a.b"), Named("a b\r\nPING\r\n"), Named("é\0"s), Named(std::string(255, '.'))};
    for (const Named& function : served) nats::serve(connection, pool, function, [] { return 1; });
    for (const Named& function : served) co_await remote.run(function);
    const std::vector<Named> unserved{Named("a"), Named("a.*"), Named("a%2Eb"), Named("é")};
    for (const Named& function : unserved) {
      const auto result = co_await remote.run(function).settled();
      EXPECT_TRUE(failed(result, nats::errc::no_responder)) << function.name();
    }
    EXPECT_EQ(code_of(failure_of([] { Named(""); })), std::errc::invalid_argument);
    EXPECT_EQ(code_of(failure_of([] { Named(std::string(256, 'a')); })), std::errc::invalid_argument);
    co_await connection.close();
  });
}

TEST_F(NatsService, FunctionsReachTheWorkersState) {
  with_connection(server.options(), [](nats::Connection connection) -> Promise<void> {
    const Pool counting(PoolOptions{.workers = 1}, [] { return std::vector<int>(); });
    const nats::Service service = nats::serve(connection, counting, punch, [](std::vector<int>& seen, int number) {
      seen.push_back(number);
      return seen.front();
    });
    co_await nats::RemotePool(connection).run(punch, 5);
    const int first_seen = co_await nats::RemotePool(connection).run(punch, 6);
    EXPECT_EQ(first_seen, 5);
    co_await service.close();
  });
}

TEST_F(NatsService, CoroutinesKeepTheirArgumentsAndReportTheirExceptions) {
  with_connection(server.options(), [this](nats::Connection connection) -> Promise<void> {
    const auto complain_later = [](const std::string& text) -> Promise<void> {
      co_await yield();
      if (!text.empty()) throw Error(errc::queue_full, text);
    };
    const nats::Service service = nats::serve(connection, pool, complain, complain_later);
    const nats::RemotePool remote(connection);
    co_await remote.run(complain, "");
    const auto thrown = co_await remote.run(complain, "a text too long to lie inside its string").settled();
    EXPECT_TRUE(failed(thrown, nats::errc::remote_exception, "inside its string"));
    co_await service.close();
  });
}

TEST_F(NatsService, RefusesCallsAboveEachOfItsLimits) {
  struct Limits {
    std::size_t pending, queue, bytes;
    const char* text;
  };
  for (const Limits limits : {Limits{2, 100, 1 << 20, "already has 2 calls"}, Limits{100, 1, 1 << 20, "max_queue"},
                              Limits{100, 100, 500, "max_buffered_bytes"}}) {
    gate.entered = 0;
    gate.is_open = false;
    with_connection(server.options(), [&](nats::Connection connection) -> Promise<void> {
      nats::Options options = server.options();
      options.max_buffered_bytes = limits.bytes;
      const nats::Connection serving = co_await nats::connect(options);
      const Pool narrow(PoolOptions{.workers = 1, .max_queue = limits.queue});
      const auto service = nats::serve(serving, narrow, punch, &pass_gate, {.max_pending = limits.pending});
      co_await serving.flush();

      const nats::RemotePool remote(connection);
      const Promise<int> running = remote.run(punch, 1);
      co_await someone_entered();
      const Promise<int> queued = remote.run(punch, 2);
      const auto refused = co_await remote.run(punch, 3).settled();
      EXPECT_TRUE(failed(refused, nats::errc::overloaded, limits.text));
      EXPECT_EQ(service.pending(), 2U);
      open_gate();
      co_await all(running, queued);
      EXPECT_EQ(gate.entered, 2);
      co_await service.close();
    });
  }
}

TEST_F(NatsService, AQueuedCallPastItsDeadlineNeverStarts) {
  with_connection(server.options(), [this](nats::Connection connection) -> Promise<void> {
    const nats::Service service = nats::serve(connection, pool, punch, &pass_gate);
    const Promise<int> running = nats::RemotePool(connection).run(punch, 1);
    co_await someone_entered();
    const PlainClient client(server, "answers");
    client.send("rondo.call.punch", "\x93\x01\x00\x91\x02"s, "answers");
    const auto has_answer = [&] { return client.has_heard(); };
    co_await eventually(has_answer);
    EXPECT_TRUE(client.next().payload.starts_with("\x92\x05"));
    open_gate();
    co_await running;
    co_await service.close();
    EXPECT_EQ(gate.entered, 1);
  });
}

TEST_F(NatsService, CloseAnswersWhatItHasAndTakesNoMore) {
  with_connection(server.options(), [this](nats::Connection connection) -> Promise<void> {
    const nats::RemotePool remote(connection);
    const nats::Service service = nats::serve(connection, pool, punch, &pass_gate);
    const Promise<int> on_its_way = remote.run(punch, 7);
    bool is_closed = false;
    const Promise<void> closed = service.close(1h).then([&] { is_closed = true; });
    co_await someone_entered();
    EXPECT_FALSE(is_closed);
    open_gate();
    const int result = co_await on_its_way;
    EXPECT_EQ(result, 7);
    co_await closed;
    const auto late = co_await remote.run(punch, 8).settled();
    EXPECT_TRUE(failed(late, nats::errc::no_responder));
  });
}

TEST_F(NatsService, CloseGivesUpAfterTheShortestGrace) {
  with_connection(server.options(), [this](nats::Connection connection) -> Promise<void> {
    const nats::Service service = nats::serve(connection, pool, punch, &pass_gate);
    const Promise<int> stuck = nats::RemotePool(connection).run(punch, 1);
    stuck.mark_handled();
    co_await someone_entered();
    service.close(1h);
    co_await service.close(1ms);
    const auto result = co_await stuck.settled();
    EXPECT_TRUE(failed(result, nats::errc::responder_lost, "shut down"));
    open_gate();
  });
}

TEST_F(NatsService, ALoopThatIsEndedTellsItsCallers) {
  const PlainClient client(server, "answers");
  run([&]() -> Promise<void> {
    const nats::Connection connection = co_await nats::connect(server.url());
    nats::serve(connection, pool, punch, &pass_gate);
    co_await connection.flush();
    client.send("rondo.call.punch", "\x93\xcd\xff\xff\x00\x91\x02"s, "answers");
    co_await someone_entered();
    exit_loop();
  });
  EXPECT_TRUE(mentions(client.next().payload, "shut down"));
}

}  // namespace
}  // namespace rondo::testing
