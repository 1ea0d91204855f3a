#include <atomic>
#include <rondo/cancellation.hpp>
#include <rondo/combinators.hpp>
#include <rondo/loop_thread.hpp>
#include <rondo/signal.hpp>
#include <thread>

#include "files.hpp"
#include "support/eventually.hpp"

namespace rondo::testing {

// SIGUSR1 has a handler of the host's, and SIGUSR2 would kill the process.
class Signals : public ::testing::Test {
 protected:
  Signals() {
    heard_by_host = 0;
    std::signal(SIGUSR1, [](int) { ++heard_by_host; });
  }
  ~Signals() override { std::signal(SIGUSR1, SIG_DFL); }

  static inline std::atomic<int> heard_by_host;
};

TEST_F(Signals, ResolveEveryWaitForThemInThePollPhase) {
  Log log;
  run([&] {
    wait_signal(SIGUSR1).then([&] { log.emplace_back("other signal"); });
    wait_signal(SIGUSR2).then([&] { log.emplace_back("first"); });
    wait_signal(SIGUSR2).then([&] {
      log.emplace_back(phase() == Phase::poll ? "second" : "wrong phase");
      exit_loop();
    });
    std::raise(SIGUSR2);
  });
  EXPECT_EQ(log, (Log{"first", "second"}));
}

TEST_F(Signals, OneBetweenTwoWaitsResolvesTheSecondAndNoMore) {
  const auto main = []() -> Promise<std::error_code> {
    const auto first = wait_signal(SIGUSR2);
    std::raise(SIGUSR2);
    co_await first;
    co_await sleep_for(1s);
    std::raise(SIGUSR2);
    co_await sleep_for(1s);
    co_await wait_signal(SIGUSR2);
    const auto third = with_timeout(1s, [](std::stop_token token) { return wait_signal(SIGUSR2, token); });
    co_return code_of(co_await third.settled());
  };
  EXPECT_EQ(block_on(main, virtual_time()), errc::timed_out);
}

TEST_F(Signals, OneBetweenATimeoutAndTheNextWaitIsCaught) {
  const auto main = []() -> Promise<int> {
    const auto first = with_timeout(1s, [](std::stop_token token) { return wait_signal(SIGUSR2, token); });
    co_await first.settled();
    std::raise(SIGUSR2);
    co_await wait_signal(SIGUSR2);
    co_return 5;
  };
  EXPECT_EQ(run(main, virtual_time()), 5);
}

TEST_F(Signals, TheHostsHandlerIsBackWhenTheLoopHasEnded) {
  block_on([] {
    auto wait = wait_signal(SIGUSR1);
    std::raise(SIGUSR1);
    return wait;
  });
  EXPECT_EQ(heard_by_host, 0);
  std::raise(SIGUSR1);
  EXPECT_EQ(heard_by_host, 1);
}

TEST_F(Signals, TheHostsHandlerIsBackAfterTheLastWaitIsCancelled) {
  const auto main = []() -> Promise<std::error_code> {
    std::stop_source source;
    const auto wait = wait_signal(SIGUSR1, source.get_token());
    source.request_stop();
    const auto result = co_await wait.settled();
    co_await sleep_for(1s);
    co_await sleep_for(1s);
    std::raise(SIGUSR1);
    co_return code_of(result);
  };
  EXPECT_EQ(block_on(main, virtual_time()), errc::cancelled);
  EXPECT_EQ(heard_by_host, 1);
}

TEST_F(Signals, ReachEveryLoopAndStayCaughtUntilTheLastHasEnded) {
  {
    const LoopThread first;
    const LoopThread second;
    std::vector<std::future<void>> heard;
    for (const LoopThread* thread : {&first, &second}) {
      heard.push_back(thread->submit([] { return wait_signal(SIGUSR1); }));
      thread->submit([] {}).get();
    }
    run([] {
      wait_signal(SIGUSR1);
      exit_loop();
    });
    std::raise(SIGUSR1);
    ASSERT_EQ(heard_by_host, 0);
    for (auto& wait : heard) wait.get();
  }
  std::raise(SIGUSR1);
  EXPECT_EQ(heard_by_host, 1);
}

TEST_F(Signals, NoneTakesTheDefaultActionWhileTheHostsHandlerIsPutBack) {
  const std::jthread sender([](const std::stop_token& stop) {
    while (!stop.stop_requested()) std::raise(SIGUSR1);
  });
  ASSERT_TRUE(eventually([] { return heard_by_host > 0; }));
  for (int round = 0; round < 1000; ++round) {
    run([] {
      wait_signal(SIGUSR1);
      exit_loop();
    });
  }
  const int heard = heard_by_host;
  EXPECT_TRUE(eventually([&] { return heard_by_host > heard; }));
}

TEST_F(Signals, OneThatWasBlockedArrivesAndIsBlockedAgainAfterwards) {
  std::jthread([] {
    sigset_t mask;
    sigemptyset(&mask);
    sigaddset(&mask, SIGUSR2);
    pthread_sigmask(SIG_BLOCK, &mask, nullptr);
    std::raise(SIGUSR2);
    const auto wait = [](std::stop_token token) { return wait_signal(SIGUSR2, token); };
    EXPECT_FALSE(failure_of([&] { block_on([&] { return with_timeout(20s, wait); }); }));
    pthread_sigmask(SIG_BLOCK, nullptr, &mask);
    EXPECT_EQ(sigismember(&mask, SIGUSR2), 1);
  });
}

TEST_F(Signals, AForkedChildHasTheHostsHandler) {
  run([] {
    wait_signal(SIGUSR1);
    const int status = status_of_child([] {
      std::raise(SIGUSR1);
      _exit(heard_by_host == 1 ? 0 : 1);
    });
    EXPECT_EQ(status, 0);
    exit_loop();
  });
}

TEST_F(Signals, AStopBeforeTheCallRejects) {
  std::stop_source source;
  source.request_stop();
  const auto failure = failure_of([&] { block_on([&] { return wait_signal(SIGUSR1, source.get_token()); }); });
  EXPECT_EQ(code_of(failure), errc::cancelled);
}

TEST_F(Signals, OneThatCannotBeCaughtOrReportsAFaultRejects) {
  for (const int number : {SIGKILL, SIGSTOP, SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS, 32, 0, -1, 1000}) {
    const auto failure = failure_of([&] { block_on([&] { return wait_signal(number); }); });
    EXPECT_EQ(code_of(failure), std::errc::invalid_argument);
    EXPECT_PRED2(mentions, describe(failure), "signal " + std::to_string(number));
  }
}

}  // namespace rondo::testing
