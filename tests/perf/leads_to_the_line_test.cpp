// Faults are planted, and the reports must name their lines. stalls_test.cpp does the same for a stall.
#include <sys/wait.h>
#include <unistd.h>

#include <rondo/rondo.hpp>

#include "support/support.hpp"

namespace rondo::testing {
namespace {

std::string place(unsigned line) { return std::string(__FILE__) + ':' + std::to_string(line); }

std::string printed_by(const std::function<Promise<void>()>& main, int code) {
  ::testing::internal::CaptureStderr();
  EXPECT_EQ(run(main), code);
  return ::testing::internal::GetCapturedStderr();
}

// clang-format off
constexpr unsigned failing = __LINE__;
Promise<int> read_row() { co_await yield(); throw std::out_of_range("no such row"); }
Promise<int> query() { co_return 1 + co_await read_row(); }
Promise<int> load() {
  const Promise<int> job = offload(query);
  try { co_return co_await job; } catch (...) { std::throw_with_nested(std::runtime_error("no user")); }
}
Promise<void> serve_user() { co_await all(load(), yield()); }
Promise<void> in_a_worker() { co_await start_worker<int, int>([](Port<int, int>&) { return serve_user(); }).receive(); }

constexpr unsigned stuck = __LINE__;
Promise<void> wait_inside(Promise<void> never) { co_await never; }
Promise<void> wait_outside(Promise<void> never) { co_await wait_inside(never); }
Promise<void> wait_elsewhere() { co_await std::suspend_always(); }
// clang-format on

TEST(LeadsToTheLine, AFailureThroughAJobAndAWorker) {
  const std::string printed = printed_by(in_a_worker, 1);
  EXPECT_EQ(printed, std::format("rondo: loop 'main': unhandled rejection: no user\n"
                                 "    thrown as std::runtime_error\n"
                                 "    awaited at {}\n"
                                 "    awaited at {}\n"
                                 "  caused by: no such row\n"
                                 "    thrown as std::out_of_range\n"
                                 "    awaited at {}\n"
                                 "    in the job or call from {}\n"
                                 "    awaited at {}\n",
                                 place(failing + 7), place(failing + 8), place(failing + 2), place(failing + 4),
                                 place(failing + 5)));
}

TEST(LeadsToTheLine, AFailureOfEachKindOfJob) {
  block_on([]() -> Promise<void> {
    const auto fail = [](auto...) -> int { throw 7; };
    const auto fail_on = [](int) -> int { throw 7; };
    const unsigned line = __LINE__;
    std::vector<Promise<int>> failed{this_loop().call(fail)};
    failed.push_back(offload_blocking(fail));
    failed.push_back(default_pool().run({.key = 1}, fail));
    failed.push_back(default_pool().reduce(std::vector{1}, 0, fail_on, std::plus()));
    failed.push_back(resolved().then(fail));
    const auto results = co_await all_settled(std::move(failed));
    for (unsigned index = 0; index != results.size(); ++index) {
      EXPECT_EQ(explain(results[index].error()),
                std::format("an exception that is not a std::exception\n    thrown as int\n    in the {} from {}",
                            index == 4 ? "handler" : "job or call", place(line + 1 + index)));
    }
  });
}

TEST(LeadsToTheLine, ATrailGoesWithItsException) {
  struct Tracked {
    std::shared_ptr<int> alive;
  };
  const auto alive = std::make_shared<int>();
  block_on([&]() -> Promise<void> {
    for (int round = 0; round != 3; ++round) {  // each exception is likely to get the address of the last
      try {
        co_await rejected(std::make_exception_ptr(Tracked{alive}));
      } catch (...) {
        EXPECT_PRED2(mentions, explain(std::current_exception()), "awaited at");
      }
      co_await yield();  // the loop holds a rejection until then
      EXPECT_EQ(alive.use_count(), 1);
      EXPECT_FALSE(mentions(explain(std::make_exception_ptr(Tracked{alive})), "awaited at"));
    }
  });
}

TEST(LeadsToTheLine, AMainThatCanNeverFinish) {
  Resolver<void> kept;
  const auto main = [&] {
    auto [never, resolver] = make_promise();
    kept = resolver;
    wait_inside(never);
    return wait_outside(never);
  };
  EXPECT_PRED2(mentions, printed_by(main, 13),
               "what it awaits at " + place(stuck + 2) + ", which waits at " + place(stuck + 1) + '\n');
}

TEST(LeadsToTheLine, CoroutinesThatAreStuck) {
  block_on([]() -> Promise<void> {
    co_await yield();  // a coroutine that runs is not listed
    EXPECT_EQ(to_string(perf::suspended()), "no coroutine is waiting\n");
    auto [never, resolver] = make_promise();
    for (int count = 0; count != 100; ++count) wait_inside(never);
    wait_outside(never);
    wait_outside(never);
    wait_elsewhere();
    EXPECT_EQ(to_string(perf::suspended()), std::format("102 waiting at {}\n2 waiting at {}\n1 waiting at {}\n",
                                                        place(stuck + 1), place(stuck + 2), place(stuck + 3)));
    resolver.resolve();
    co_await yield();
    EXPECT_EQ(perf::suspended().size(), 1U);
  });
}

TEST(LeadsToTheLine, AJobThatStalls) {
  static std::atomic<unsigned> reported_line;
  reported_line = 0;
  perf::set_stall_reports({.handler = [](const perf::Stall& stall) {
    if (stall.site.line() == 0) return;
    reported_line = stall.site.line();
    reported_line.notify_all();
  }});
  const unsigned line = __LINE__;
  run([] { return Pool({.workers = 1, .loop = {.stall_limit = 20ms}}).run([] { reported_line.wait(0); }); },
      {.stall_limit = 0s});
  perf::set_stall_reports({});
  EXPECT_EQ(reported_line, line + 1);
}

TEST(LeadsToTheLine, AStallHandlerMayExplainAFailureWhileTheProgramForks) {
  static std::atomic<int> stage;
  stage = 0;
  perf::set_stall_reports({.handler = [](const perf::Stall&) {
    stage = 1;
    // The fork waits for this handler, so nothing can say when it has begun.
    for (const auto until = now() + 100ms; now() < until;) explain(boom());
  }});
  const auto stall_then_fork = [] {
    while (stage == 0) std::this_thread::yield();
    const pid_t child = fork();
    if (child == 0) _exit(0);
    EXPECT_EQ(waitpid(child, nullptr, 0), child);
  };
  run(stall_then_fork, {.stall_limit = 10ms});
  perf::set_stall_reports({});
}

}  // namespace
}  // namespace rondo::testing
