// Faults that other runtimes have shipped.
#include <fcntl.h>
#include <sys/resource.h>

#include <csignal>
#include <set>

#include "support/network.hpp"

namespace rondo::testing {
namespace {

// Gives the code with which a 64 MiB reply fails.
Promise<std::error_code> reply_to_a_client_that_resets() {
  const SocketPair pair = co_await connected_pair();
  const Promise<void> reply = pair.served.write(std::string(64 * mebibyte, 'x'));
  co_await pair.client.read();
  pair.client.close();
  const auto outcome = co_await reply.settled();
  co_return code_of(outcome);
}

// A write to a peer that has closed draws a reset, and the write after that is the one that raises SIGPIPE.
Promise<std::error_code> write_to_a_client_that_has_closed() {
  const SocketPair pair = co_await connected_pair();
  pair.client.close();
  co_await read_to_end(pair.served);
  while (true) {
    const auto outcome = co_await pair.served.write("x").settled();
    if (!outcome) co_return code_of(outcome);
  }
}

Promise<void> survive_broken_pipes() {
  const std::error_code reset = co_await reply_to_a_client_that_resets();
  const std::error_code closed = co_await write_to_a_client_that_has_closed();
  EXPECT_TRUE(reset == std::errc::connection_reset || reset == std::errc::broken_pipe) << reset;
  EXPECT_EQ(closed, std::errc::broken_pipe);
  sigset_t blocked;
  pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
  EXPECT_EQ(sigismember(&blocked, SIGPIPE), 0);
}

volatile std::sig_atomic_t pipe_signals = 0;

TEST(NetFault, BrokenPipeFailsTheWriteAndRaisesNoSignal) {
  const sighandler_t counter = [](int) { pipe_signals = 1; };
  const sighandler_t before = std::signal(SIGPIPE, counter);
  block_on([]() -> Promise<void> {
    co_await survive_broken_pipes();
    const auto worker = start_worker<int, int>([](Port<int, int>&) { return survive_broken_pipes(); });
    co_await worker.exited();
  });
  EXPECT_EQ(std::signal(SIGPIPE, before), counter);
  EXPECT_EQ(pipe_signals, 0);
}

// Lets the process open only `count` more descriptors.
class DescriptorLimit {
 public:
  explicit DescriptorLimit(int count) {
    getrlimit(RLIMIT_NOFILE, &before_);
    int limit = 0;
    for (; count > 0; ++limit) count -= fcntl(limit, F_GETFD) < 0 ? 1 : 0;
    const rlimit lowered{static_cast<rlim_t>(limit), before_.rlim_max};
    setrlimit(RLIMIT_NOFILE, &lowered);
  }
  DescriptorLimit(const DescriptorLimit&) = delete;
  ~DescriptorLimit() { setrlimit(RLIMIT_NOFILE, &before_); }

 private:
  rlimit before_{};
};

TEST(NetFault, OutOfDescriptorsIsReportedWithoutSpinningAndServiceResumes) {
  block_on([]() -> Promise<void> {
    net::Binding binding = std::move(net::bind(loopback, 0).front());
    std::vector<net::Socket> clients;
    while (clients.size() < 200) clients.push_back(co_await net::connect(loopback, binding.port()));

    std::vector<std::error_code> reported;
    const auto first_report = make_promise();
    const net::Server server = net::listen(std::move(binding), echo);
    server.on_error([&](const std::exception_ptr& failure) {
      reported.push_back(code_of(failure));
      first_report.resolver.resolve();
    });
    const DescriptorLimit limit(64);
    co_await first_report.promise;

    const std::uint64_t turn = iteration();
    const time_point began = now();
    co_await sleep_for(100ms);
    EXPECT_LT(iteration() - turn, static_cast<std::uint64_t>((now() - began) / 2ms));
    EXPECT_EQ(reported, std::vector{std::make_error_code(std::errc::too_many_files_open)});

    for (net::Socket& client : clients) {
      const std::string received = co_await round_trip(std::move(client), "served");
      EXPECT_EQ(received, "served");
    }
    co_await server.close();
  });
}

TEST(NetFault, SlowReaderMakesTheWriterWaitAndATimeoutFreesTheConnection) {
  const auto main = []() -> Promise<void> {
    std::size_t written = 0;
    const auto failure = make_promise<std::error_code>();
    const net::Server server = net::listen(loopback, 0, [&](net::Socket socket) -> Promise<void> {
      const auto write_piece = [&](const std::stop_token& stop) {
        return socket.write(std::string(mebibyte, 'x'), stop);
      };
      for (; written < 1024 * mebibyte; written += mebibyte) co_await with_timeout(30s, write_piece);
    });
    server.on_error([&](const std::exception_ptr& error) { failure.resolver.resolve(code_of(error)); });
    const net::Socket client = co_await net::connect(loopback, server.port());
    const std::error_code code = co_await failure.promise;
    EXPECT_EQ(code, errc::timed_out);
    EXPECT_LT(written, 64 * mebibyte);  // the kernel's buffers: the client's own reading has paused
    const time_point began = now();
    co_await server.close(1h);
    EXPECT_EQ(now(), began);
  };
  block_on(main, virtual_time());
}

TEST(NetFault, WriterThatNeverWaitsIsStoppedAtALimit) {
  block_on([]() -> Promise<void> {
    const SocketPair pair = co_await connected_pair();
    pair.served.write(std::string(300 * mebibyte, 'x'));
    const auto outcome = co_await pair.served.write("more").settled();
    EXPECT_EQ(code_of(outcome), errc::queue_full);
    EXPECT_TRUE(pair.served.is_closed());
  });
}

TEST(NetFault, SmallWritesAreJoinedAndTheLimitCountsTheirMemory) {
  block_on([]() -> Promise<void> {
    const SocketPair pair = co_await connected_pair();
    const std::string sent = patterned(20 * mebibyte);
    pair.served.write(sent.substr(0, 10 * mebibyte));
    for (std::size_t at = 10 * mebibyte; at < sent.size(); at += 16) pair.served.write(sent.substr(at, 16));
    EXPECT_TRUE(co_await pair.client.read_exactly(sent.size()) == sent);

    // Each of these keeps its buffer, since it may yet be cancelled alone.
    const std::stop_source stop;
    pair.served.write(sent);
    std::string roomy = "x";
    roomy.reserve(300 * mebibyte);
    pair.served.write(std::move(roomy), stop.get_token());
    EXPECT_EQ(code_of(co_await pair.served.write("more").settled()), errc::queue_full);
  });
}

TEST(NetFault, CrowdOfSlowHandlersLetsTheLoopTurn) {
  block_on([]() -> Promise<void> {
    net::Binding binding = std::move(net::bind(loopback, 0).front());
    std::vector<net::Socket> clients;
    while (clients.size() < 48) clients.push_back(co_await net::connect(loopback, binding.port()));
    std::set<std::uint64_t> turns;
    const net::Server server = net::listen(std::move(binding), [&](const net::Socket&) {
      turns.insert(iteration());
      busy_wait(300us);
    });
    co_await read_to_end(clients.back());
    EXPECT_GE(turns.size(), 3U);
    co_await server.close();
  });
}

TEST(NetFault, WriterThatNeverHasToWaitLetsTimersRun) {
  block_on([]() -> Promise<void> {
    const SocketPair pair = co_await connected_pair();
    bool fired = false;
    set_timeout([&] { fired = true; }, 1ms);
    const time_point deadline = now() + 20s;
    while (!fired && now() < deadline) co_await pair.served.write("");
    EXPECT_TRUE(fired);
  });
}

TEST(NetFault, FloodOfMessagesStarvesNeitherSocketsNorTimersNorAQuietPort) {
  block_on([]() -> Promise<void> {
    const auto flood = [](Port<int, int>& parent) {
      const std::stop_token stop = this_stop_token();
      while (!stop.stop_requested()) parent.try_post(1);
    };
    std::vector<Worker<int, int>> flooders;
    std::vector<Promise<void>> flooding;
    for (int index = 0; index < 3; ++index) {
      auto first = make_promise();
      flooding.push_back(first.promise);
      flooders.push_back(start_worker<int, int>(flood));
      flooders.back().on_message([resolver = first.resolver](int) {
        resolver.resolve();
        busy_wait(5us);  // slower than the senders, so that a message is always ready
      });
    }
    co_await all(flooding);

    int ticks = 0;
    const Timer interval = set_interval([&] { ++ticks; }, 1ms);
    auto quiet = make_channel<int>();
    const net::Server server = net::listen(loopback, 0, echo);
    const net::Socket client = co_await net::connect(loopback, server.port());
    for (int round = 0; round < 20 || ticks < 20; ++round) {
      client.write("ping");
      const std::string answer = co_await client.read();
      quiet.first.post(round);
      const std::optional<int> message = co_await quiet.second.receive();
      EXPECT_EQ(answer, "ping");
      EXPECT_EQ(message, round);
    }
    interval.cancel();
    client.close();
    co_await server.close();
    for (const auto& flooder : flooders) flooder.terminate();
  });
}

}  // namespace
}  // namespace rondo::testing
