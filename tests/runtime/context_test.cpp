// Ticks, microtasks, timers, reactions and awaits are also checked against Node, in tests/differential.
#include <coroutine>
#include <deque>
#include <rondo/context.hpp>

#include "harness.hpp"

namespace rondo::testing {
namespace {

const Context<std::string> tag;

std::string current_tag() { return tag.get() != nullptr ? *tag.get() : "none"; }

std::function<void()> say_tag(Log& log) {
  return [&log] { log.push_back(current_tag()); };
}

TEST(Context, IsSetInsideRunOnly) {
  in_coroutine([]() -> Promise<void> {
    EXPECT_EQ(tag.get(), nullptr);
    const auto nested = [](int number) {
      tag.run("inner", [] { EXPECT_EQ(current_tag(), "inner"); });
      return current_tag() + std::to_string(number);
    };
    EXPECT_EQ(co_await tag.run("outer", nested, 1), "outer1");
    EXPECT_EQ(describe((co_await tag.run("failing", throw_boom()).settled()).error()), "boom");
    EXPECT_EQ(tag.get(), nullptr);
  });
  EXPECT_EQ(code_of(failure_of([] { tag.run("no loop", nothing); })), errc::no_loop);
  EXPECT_EQ(tag.get(), nullptr);
}

TEST(Context, FollowsWhatIsSetUpAndNotWhatSetsItOff) {
  Log log;
  in_loop([&] {
    auto [promise, resolver] = make_promise();
    promise.then(say_tag(log));
    tag.run("reaction", [&] { promise.then(say_tag(log)); });
    tag.run("await", [&, promise]() -> Promise<void> {
      co_await promise;
      log.push_back(current_tag());
    });
    tag.run("tick", [&] { next_tick(say_tag(log)); });
    tag.run("microtask", [&] { queue_microtask(say_tag(log)); });
    tag.run("timer", [&] { set_timeout(say_tag(log), 1s); });
    tag.run("resolver", [&] { set_immediate([resolver] { resolver.resolve(); }); });
  });
  EXPECT_EQ(log, (Log{"tick", "microtask", "none", "reaction", "await", "timer"}));
}

struct Baton : std::suspend_always {
  void await_suspend(std::coroutine_handle<> waiter) const { waiters->push_back(waiter); }
  std::deque<std::coroutine_handle<>>* waiters;
};

TEST(Context, SurvivesAnotherLibrarysAwaitable) {
  Log log;
  std::deque<std::coroutine_handle<>> waiters;
  const auto wait_twice = [&]() -> Promise<void> {
    for (int round = 0; round != 2; ++round) {
      co_await Baton{.waiters = &waiters};
      log.push_back(current_tag());
    }
  };
  in_loop([&] {
    tag.run("waiter", wait_twice);
    spawn(wait_twice);
    tag.run("resumer", [&] {
      for (; !waiters.empty(); waiters.pop_front()) {
        waiters.front().resume();
        EXPECT_EQ(current_tag(), "resumer");
      }
    });
  });
  EXPECT_EQ(log, (Log{"waiter", "none", "waiter", "none"}));
}

struct LazyTask {
  struct promise_type {  // NOLINT(readability-identifier-naming): the language's name
    LazyTask get_return_object() { return {std::coroutine_handle<promise_type>::from_promise(*this)}; }
    static std::suspend_always initial_suspend() { return {}; }
    static std::suspend_never final_suspend() noexcept { return {}; }
    static void return_void() {}
    static void unhandled_exception() {}
  };
  [[nodiscard]] static bool await_ready() { return false; }
  [[nodiscard]] std::coroutine_handle<> await_suspend(std::coroutine_handle<> /*caller*/) const { return body; }
  static void await_resume() {}

  std::coroutine_handle<> body;
};

TEST(Context, ReachesAnotherLibrarysTaskAndTheEndOfTheLoop) {
  Log log;
  std::deque<std::coroutine_handle<>> waiters;
  const auto task = [&]() -> LazyTask {
    log.push_back(current_tag());
    co_return;
  };
  in_loop([&] {
    tag.run("waiter", [&]() -> Promise<void> {
      const Tripwire at_the_end = on_destruction(say_tag(log));
      co_await Baton{.waiters = &waiters};
      co_await task();
    });
    tag.run("resumer", [&] { waiters.front().resume(); });
  });
  EXPECT_EQ(log, (Log{"waiter", "waiter"}));
}

TEST(Context, IsNotSeenByOnUnhandled) {
  Log log;
  in_loop([] { tag.run("thrower", [] { queue_microtask(throw_boom()); }); },
          {.on_unhandled = [&](const std::exception_ptr&) { log.push_back(current_tag()); }});
  EXPECT_EQ(log, Log{"none"});
}

struct Round {
  std::shared_ptr<const int> alive;
};

const Context<Round> round_in_hand;

void run_rounds(const std::shared_ptr<const int>& alive, int left) {
  EXPECT_LE(alive.use_count(), 2);
  EXPECT_EQ(current_tag(), "kept");
  if (left != 0) round_in_hand.run({alive}, [&] { set_immediate([&alive, left] { run_rounds(alive, left - 1); }); });
}

TEST(Context, KeepsNoChainOfOldValues) {
  const auto alive = std::make_shared<const int>();
  in_loop([&] { tag.run("kept", [&] { run_rounds(alive, 100); }); });
  EXPECT_EQ(alive.use_count(), 1);
}

TEST(Context, ALoopThatEndsReleasesItsValues) {
  const auto alive = std::make_shared<const int>();
  in_loop([&] {
    round_in_hand.run({alive}, []() -> Promise<void> {
      next_tick(nothing);
      queue_microtask(nothing);
      set_interval(nothing, 1s);
      exit_loop();
      co_await sleep_for(1s).then(nothing);
    });
  });
  EXPECT_EQ(alive.use_count(), 1);
}

TEST(Context, ANewOneInAnOldOnesPlaceHasNoValue) {
  std::optional<Context<int>> context(std::in_place);
  in_loop([&] {
    context->run(1, [&] {
      context.emplace();
      EXPECT_EQ(context->get(), nullptr);
    });
  });
}

}  // namespace
}  // namespace rondo::testing
