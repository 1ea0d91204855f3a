// The turn, and what a loop offers its callbacks.
#include <rondo/detail/platform.hpp>
#include <rondo/fs.hpp>
#include <rondo/loop_handle.hpp>

#include "runtime/harness.hpp"

namespace rondo::testing {

TEST(Turn, IsPendingPollCheckCloseTimersAfterOneTimerPass) {
  using Visit = std::pair<Phase, std::uint64_t>;
  std::vector<Visit> visits;
  const auto visit = [&] { visits.emplace_back(phase(), iteration()); };
  const auto from_first_pass = [&] {
    visit();
    set_timeout(visit, 1ms);
    detail::defer_to_close_phase(visit, {});
    set_immediate(visit);
    this_loop().post(visit);
    detail::defer_to_pending_phase(visit, {});
    busy_wait(1ms);
  };
  in_loop(
      [&] {
        visit();
        set_timeout(from_first_pass, 1ms);
        busy_wait(1ms);
      },
      {});
  EXPECT_EQ(visits, (std::vector<Visit>{{Phase::main, 0},
                                        {Phase::timers, 0},
                                        {Phase::pending, 1},
                                        {Phase::poll, 1},
                                        {Phase::check, 1},
                                        {Phase::close, 1},
                                        {Phase::timers, 1}}));
}

TEST(Turn, AnImmediateSetDuringCheckWaitsForTheNextTurn) {
  std::vector<std::uint64_t> turns;
  const auto note = [&] { turns.push_back(iteration()); };
  in_loop([&] {
    set_immediate([&] { set_immediate(note); });
    set_immediate(note);
  });
  EXPECT_EQ(turns, (std::vector<std::uint64_t>{1, 2}));
}

TEST(Turn, ATimerSetDuringAPassWaitsForTheNextPassEvenIfDue) {
  Log log;
  const auto outer = [&] {
    set_timeout(say(log, "timer"), 1ms);
    set_immediate(say(log, "immediate"));
    busy_wait(2ms);
  };
  in_loop([&] { set_timeout(outer, 1ms); }, {});
  EXPECT_EQ(log, (Log{"immediate", "timer"}));
}

TEST(Turn, ASlowImmediateDoesNotHideADueTimer) {
  std::uint64_t turn = 0;
  const auto slow = [&] {
    set_timeout([&] { turn = iteration(); }, 1ms);
    busy_wait(1ms);
  };
  in_loop([&] { set_immediate(slow); }, {});
  EXPECT_EQ(turn, 1U);
}

TEST(Turn, CloseCallbacksRunInClosingOrderEachWithItsDrain) {
  Log log;
  in_loop([&] {
    detail::defer_to_close_phase([&] { next_tick(say(log, "tick of first")); }, {});
    detail::defer_to_close_phase(say(log, "second"), {});
  });
  EXPECT_EQ(log, (Log{"tick of first", "second"}));
}

TEST(Turn, NeverSleepsOnItsOwnWork) {
  using Schedule = std::function<void(std::function<void()>)>;
  const std::vector<Schedule> phases{[](auto task) { task(); },
                                     [](auto task) { detail::defer_to_pending_phase(task, {}); },
                                     [](auto task) { this_loop().post(task); },
                                     [](auto task) { fs::read_file(__FILE__).then(task); },
                                     [](auto task) { set_immediate(task); },
                                     [](auto task) { detail::defer_to_close_phase(task, {}); },
                                     [](auto task) { set_timeout(task, 1ms); }};
  std::vector<Schedule> kinds_of_work = phases;
  kinds_of_work.emplace_back([](auto task) { next_tick(task); });
  kinds_of_work.emplace_back([](auto task) { queue_microtask(task); });

  for (const Schedule& enter_phase : phases) {
    for (const Schedule& queue : kinds_of_work) {
      const time_point start = now();
      in_loop(
          [&] {
            const Timer distant = set_timeout(throw_boom("the loop slept"), 10s);
            enter_phase([&, distant] { queue([distant] { distant.cancel(); }); });
          },
          {});
      EXPECT_LT(now() - start, 5s);
    }
  }
}

TEST(Immediate, CanBeCancelledEvenDuringItsOwnCheckPhase) {
  Log log;
  Immediate third;
  in_loop([&] {
    set_immediate(say(log, "first")).cancel();
    set_immediate([&] { third.cancel(); });
    third = set_immediate(say(log, "third"));
    set_immediate(say(log, "fourth"));
  });
  EXPECT_EQ(log, Log{"fourth"});
}

TEST(Immediate, UnrefdRunsOnlyIfSomethingElseHoldsTheLoop) {
  Log log;
  in_loop([&] { EXPECT_FALSE(set_immediate(say(log, "alone")).unref().has_ref()); });
  in_loop([&] { EXPECT_TRUE(set_immediate(say(log, "ref'd again")).unref().unref().ref().has_ref()); });
  in_loop([&] {
    set_immediate(say(log, "in company")).unref();
    set_timeout(nothing, 1ms);
  });
  EXPECT_EQ(log, (Log{"ref'd again", "in company"}));
}

TEST(Yield, ResumesInTheNextCheckPhase) {
  in_coroutine([]() -> Promise<void> {
    for (std::uint64_t turn = 1; turn <= 3; ++turn) {
      co_await yield();
      EXPECT_EQ(phase(), Phase::check);
      EXPECT_EQ(iteration(), turn);
    }
  });
}

TEST(Loop, TakesMoveOnlyCallables) {
  int sum = 0;
  const auto adding = [&](int amount) { return [&sum, owned = std::make_unique<int>(amount)] { sum += *owned; }; };
  in_loop([&] {
    next_tick(adding(1));
    queue_microtask(adding(2));
    set_immediate(adding(4));
    set_timeout(adding(8), 1ms);
    this_loop().post(adding(16));
    resolved().then(adding(32)).finally(adding(64));
  });
  EXPECT_EQ(run(adding(128)), 0);
  EXPECT_EQ(sum, 255);
}

namespace {

template <int Number>
struct Local {
  Tripwire tripwire;
  int count = 0;
};

}  // namespace

TEST(LoopLocal, IsOnePerLoop) {
  for (int round = 0; round < 2; ++round) {
    in_loop([] {
      EXPECT_EQ(++loop_local<Local<1>>().count, 1);
      std::thread([] { in_loop([] { EXPECT_EQ(loop_local<Local<1>>().count, 0); }); }).join();
      set_immediate([] { EXPECT_EQ(loop_local<Local<1>>().count, 1); });
    });
  }
}

TEST(LoopLocal, DiesWithTheLoopAfterItsCallbacksNewestFirst) {
  Log log;
  in_loop([&] {
    loop_local<Local<1>>().tripwire = on_destruction(say(log, "older"));
    loop_local<Local<2>>().tripwire = on_destruction(say(log, "newer"));
    set_timeout([tripwire = on_destruction(say(log, "callback"))] {}, 1h).unref();
  });
  EXPECT_EQ(log, (Log{"callback", "newer", "older"}));
}

TEST(VirtualTime, StandsStillWhileCallbacksRunAndThenJumps) {
  in_coroutine([]() -> Promise<void> {
    const time_point start = now();
    const Promise<void> day = sleep_for(24h);
    for (int turn = 0; turn < 3; ++turn) {
      busy_wait(1ms);
      co_await yield();
    }
    EXPECT_EQ(now(), start);
    co_await day;
    EXPECT_EQ(now() - start, 24h);
  });
}

TEST(VirtualTime, WaitsForOutstandingWork) {
  Log log;
  std::jthread helper;
  in_loop([&] {
    set_timeout(say(log, "timer"), 1ms);
    helper = std::jthread([&, loop = this_loop(), hold = keep_alive()] {
      busy_wait(5ms);
      loop.post(say(log, "work"));
    });
  });
  in_loop([&] {
    set_timeout(say(log, "timer"), 1ms);
    fs::read_file(__FILE__).then(say(log, "file"));
  });
  EXPECT_EQ(log, (Log{"work", "timer", "file", "timer"}));
}

}  // namespace rondo::testing
