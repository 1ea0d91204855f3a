// The stacks in stall reports. Each loop stalls until its test has what it needs, so a slow machine only takes longer.
#include <link.h>
#include <poll.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <mutex>
#include <rondo/rondo.hpp>
#include <thread>

#include "support/support.hpp"

namespace rondo::testing {
namespace {

class StallStacks : public ::testing::Test {
 protected:
  ~StallStacks() override { perf::set_stall_reports({}); }

  // A loaded machine can stall any callback and starve any sample, so this waits for a report that `is_wanted`.
  void await_report(std::function<bool(const perf::Stall&)> is_wanted, bool stacks = true) {
    const auto note = [this, is_wanted](const perf::Stall& stall) {
      if (!is_done.load()) {
        report = stall;
        is_done.store(is_wanted(stall));
      }
      ++reports;
    };
    perf::set_stall_reports({.handler = note, .interval = 0s, .stacks = stacks});
  }

  void await_text(const std::string& text) {
    await_report([text](const perf::Stall& stall) { return to_string(stall).contains(text); });
  }

  [[nodiscard]] bool goes_on() const { return !is_done.load() && std::chrono::steady_clock::now() < deadline_; }

  // Repeats `work` in one stall after another, each until it is reported.
  void stall_with(const std::function<void()>& work) {
    const auto main = [&]() -> Promise<void> {
      while (goes_on()) {
        const int before = reports.load();
        co_await yield();
        while (reports.load() == before && goes_on()) work();
      }
    };
    run(main, impatient);
    perf::set_stall_reports({});
    EXPECT_TRUE(is_done) << to_string(report);
  }

  void take_stacks_during(const std::function<void()>& work, int count = 20) {
    await_report(
        [taken = 0, count](const perf::Stall& stall) mutable { return !stall.stack.empty() && ++taken == count; });
    stall_with(work);
  }

  const LoopOptions impatient{.stall_limit = 5ms};
  std::atomic<int> reports{0};
  std::atomic<bool> is_done{false};
  perf::Stall report;

 private:
  const time_point deadline_ = std::chrono::steady_clock::now() + 30s;
};

[[gnu::always_inline]] inline void spin_inlined(const std::atomic<int>& reports) {
  const auto until = std::chrono::steady_clock::now() + 5s;  // this stall may have been reported already
  for (const int before = reports.load(); reports.load() == before && std::chrono::steady_clock::now() < until;)
    continue;
}

constexpr unsigned planted_line = __LINE__ + 2;
[[gnu::noinline]] void planted_stall(const std::atomic<int>& reports) {
  spin_inlined(reports);  // the line to find
}

TEST_F(StallStacks, LeadToTheLineAfterAnInnocentAwait) {
  await_text("stack_test.cpp:" + std::to_string(planted_line) + ")");
  unsigned await_line = 0;
  const auto main = [&]() -> Promise<void> {
    while (goes_on()) {
      await_line = __LINE__ + 1;
      co_await sleep_for(1ms);
      if (goes_on()) planted_stall(reports);
    }
  };
  run(main, impatient);
  ASSERT_TRUE(is_done) << to_string(report);
  EXPECT_EQ(report.site.line(), await_line);
  const auto planted = std::ranges::find(report.stack, planted_line, &perf::StackFrame::line);
  ASSERT_NE(planted, report.stack.begin());
  EXPECT_TRUE(mentions(planted->function, "planted_stall("));
  EXPECT_TRUE(mentions(planted[-1].function, "spin_inlined"));
  EXPECT_FALSE(mentions(to_string(report), "on_sampling_signal") || mentions(to_string(report), "run_loop("));
}

#if !__has_feature(thread_sanitizer)  // under which a child has no watchdog
TEST_F(StallStacks, AreTakenInTheChildOfAFork) {
  const auto in_child = [&] {
    await_text("planted_stall(");
    const LoopThread starts_the_watchdog;
    planted_stall(reports);
    perf::set_stall_reports({});
    _exit(is_done ? 0 : 1);
  };
  GTEST_FLAG_SET(death_test_style, "fast");
  run([&] { EXPECT_EXIT(in_child(), ::testing::ExitedWithCode(0), ""); });
}
#endif

TEST_F(StallStacks, SayThatAThreadIsBlockedInTheKernel) {
  await_text("offload_blocking\n    no stack: the thread is blocked in the kernel, in clock_nanosleep");
  stall_with([] { std::this_thread::sleep_for(20ms); });
  EXPECT_TRUE(report.is_blocked_in_kernel && report.stack.empty());
}

TEST_F(StallStacks, InterruptNoSystemCall) {
  int interrupted = 0;
  take_stacks_during([&] {
    constexpr timespec moment{.tv_sec = 0, .tv_nsec = 50'000};
    busy_wait(100us);
    interrupted += nanosleep(&moment, nullptr) != 0;
    interrupted += ppoll(nullptr, 0, &moment, nullptr) != 0;
  });
  EXPECT_EQ(interrupted, 0);
}

TEST_F(StallStacks, AreTakenAroundTheAllocator) {
  take_stacks_during([] { std::ignore = std::make_shared<std::vector<std::string>>(8, std::string(5000, 'x')); });
}

// The other thread holds the loader's lock while it waits for the stalled one, as it may for the allocator's lock.
TEST_F(StallStacks, AreTakenAroundTheLoader) {
  static std::mutex mutex;
  const auto visit = [](dl_phdr_info*, std::size_t, void*) {
    const std::lock_guard lock(mutex);
    return 1;
  };
  const std::jthread other([&](const std::stop_token& stop) {
    for (; !stop.stop_requested(); std::this_thread::sleep_for(1ms)) dl_iterate_phdr(visit, nullptr);
  });
  take_stacks_during([&] {
    {
      const std::lock_guard lock(mutex);
      busy_wait(100us);
    }
    dl_iterate_phdr(visit, nullptr);
    busy_wait(100us);
  });
}

TEST_F(StallStacks, AreNotTakenInTheMiddleOfAThrow) {
  struct Slow {
    ~Slow() { when_destroyed(); }
    std::function<void()> when_destroyed;
  };
  await_text("no stack: the thread is throwing exceptions");
  failure_of([this] {
    const Slow slow{[this] { stall_with([] {}); }};
    throw std::runtime_error("thrown on purpose");
  });
}

TEST_F(StallStacks, LeaveTheProgramItsOwnSignal) {
  static std::atomic<int> signals{0};
  take_stacks_during([] {}, 1);
  EXPECT_EQ(std::signal(SIGURG, [](int) { ++signals; }), SIG_DFL);
  is_done.store(false);
  await_text("no stack: the program blocks or handles SIGURG");
  stall_with([] {});
  EXPECT_NE(std::signal(SIGURG, SIG_DFL), SIG_DFL);
  EXPECT_EQ(signals, 0);
}

TEST_F(StallStacks, CanBeTurnedOff) {
  await_report([](const perf::Stall&) { return true; }, false);
  stall_with([] {});
  EXPECT_FALSE(mentions(to_string(report), "\n"));
}

TEST_F(StallStacks, OfAPoolJobComeWithAdviceForPools) {
  await_text("planted_stall(");
  static const std::atomic<int>* count = nullptr;
  count = &reports;
  const auto main = [&]() -> Promise<void> {
    const Pool pool(PoolOptions{.workers = 1, .loop = impatient});
    while (goes_on()) co_await pool.run([] { planted_stall(*count); });
  };
  run(main, {.stall_limit = 0s});
  ASSERT_TRUE(is_done);
  EXPECT_TRUE(mentions(to_string(report), "split it up, or raise the pool's stall_limit\n"));
}

TEST(StallText, LeavesOutTheLoopAndTheInsideOfTheStandardLibrary) {
  perf::Stall stall;
  stall.stack = {{"std::__sort()", "/usr/include/c++/16/bits/stl_algo.h", 1},
                 {"std::sort()", "/usr/include/c++/16/bits/stl_algo.h", 2},
                 {"rondo::detail::Reaction<users_lambda>::run()", "", 0},
                 {"rondo::detail::LoopCore::drain()", "", 0},
                 {"rondo::detail::run_loop()", "", 0},
                 {"main", "", 0}};
  const std::string text = to_string(stall);
  EXPECT_EQ(text.substr(text.find('\n')),
            "\n    at std::sort() (/usr/include/c++/16/bits/stl_algo.h:2)"
            "\n    at rondo::detail::Reaction<users_lambda>::run()");
}

TEST(StallText, KeepsBothEndsOfADeepStack) {
  perf::Stall stall;
  for (std::uint32_t line = 1; line <= 100; ++line) stall.stack.push_back({"f()", "a\n.cpp", line});
  stall.stack.push_back({"app+0x12", "", 0});
  const std::string text = to_string(stall);
  EXPECT_TRUE(mentions(text, "(a .cpp:16)\n    ... 69 more\n    at f() (a .cpp:86)\n"));
  EXPECT_TRUE(text.ends_with("(a .cpp:100)\n    at app+0x12"));
}

}  // namespace
}  // namespace rondo::testing
