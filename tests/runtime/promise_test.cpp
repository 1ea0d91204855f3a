// Chains, resolvers and coroutines, and the microtasks that each costs.
#include <rondo/combinators.hpp>

#include "runtime/harness.hpp"

namespace rondo::testing {
namespace {

Promise<int> returning_value() { co_return 1; }
Promise<int> returning_promise() { co_return resolved(1); }
Promise<int> throwing_at_once() {
  throw_boom()();
  co_return 1;
}

// The round of the microtask queue in which an observer of make()'s promise runs.
int round_of_observer(auto make) {
  int round = 0;
  int observed = 0;
  const std::function<void()> count_round = [&] {
    if (++round < 10) queue_microtask(count_round);
  };
  in_loop([&] {
    queue_microtask(count_round);
    const auto observe = [&](const auto&...) { observed = round; };
    make().then(observe, observe);
  });
  return observed;
}

}  // namespace

TEST(MicrotaskCounts, AreNodes) {
  using Promises = std::vector<Promise<int>>;
  EXPECT_EQ(round_of_observer([] { return resolved(1); }), 1);
  EXPECT_EQ(round_of_observer(returning_value), 1);
  EXPECT_EQ(round_of_observer(throwing_at_once), 1);
  EXPECT_EQ(round_of_observer([] { return all(Promises()); }), 1);
  EXPECT_EQ(round_of_observer([] { return all_settled(Promises()); }), 1);
  EXPECT_EQ(round_of_observer([] { return any(Promises()); }), 1);

  EXPECT_EQ(round_of_observer([] { return resolved().then(nothing); }), 2);
  EXPECT_EQ(round_of_observer([]() -> Promise<void> { co_await resolved(); }), 2);
  EXPECT_EQ(round_of_observer([] { return all(Promises(2, resolved(1))); }), 2);
  EXPECT_EQ(round_of_observer([] { return all_settled(Promises(2, resolved(1))); }), 2);
  EXPECT_EQ(round_of_observer([] { return race(Promises(2, resolved(1))); }), 2);
  EXPECT_EQ(round_of_observer([] { return any(Promises(2, resolved(1))); }), 2);
  EXPECT_EQ(round_of_observer([] { return resolved().finally(throw_boom()); }), 2);

  const auto resolved_with_promise = [] {
    const auto pair = make_promise<int>();
    pair.resolver.resolve(resolved(1));
    return pair.promise;
  };
  EXPECT_EQ(round_of_observer(resolved_with_promise), 3);
  EXPECT_EQ(round_of_observer(returning_promise), 3);

  EXPECT_EQ(round_of_observer([] { return resolved().then(returning_value); }), 4);
  EXPECT_EQ(round_of_observer([] { return resolved().finally(nothing); }), 4);
}

TEST(Promise, AChainPassesValuesOnAndFailuresBy) {
  Log log;
  in_loop([&] {
    resolved(20)
        .then([](int value) { return value_after(1ms, value + 1); })
        .catch_error([](const std::exception_ptr&) { return -1; })
        .finally(say(log, "finally"))
        .then([](int value) { throw std::runtime_error(std::to_string(2 * value)); })
        .then(say(log, "skipped"))
        .finally(say(log, "finally again"))
        .then([] { return std::string("skipped"); })
        .catch_error([](const std::exception_ptr& failure) { return describe(failure); })
        .then([&](const std::string& text) { log.push_back(text); });
  });
  EXPECT_EQ(log, (Log{"finally", "finally again", "42"}));
}

TEST(Promise, FinallyWaitsForItsCleanupWhoseFailureWins) {
  in_coroutine([]() -> Promise<void> {
    const time_point start = now();
    const Promise<int> kept = resolved(1).finally([] { return value_after(5ms, 2); });
    const Promise<int> replaced = rejected<int>(boom()).finally([] { return failure_after(9ms, "cleanup"); });
    const int value = co_await kept;
    EXPECT_EQ(value, 1);
    EXPECT_EQ(now() - start, 5ms);
    const Result<int> result = co_await replaced.settled();
    EXPECT_EQ(describe(result.error()), "cleanup");
  });
}

TEST(Promise, ConsumersRunInTheOrderThatTheyCame) {
  Log log;
  const auto awaiting = [&](Promise<void> promise) -> Promise<void> {
    co_await promise;
    log.emplace_back("second");
  };
  in_loop([&] {
    const Promise<void> shared = sleep_for(1ms);
    shared.then(say(log, "first"));
    awaiting(shared);
    Promise<void>(shared).then(say(log, "third"));
  });
  EXPECT_EQ(log, (Log{"first", "second", "third"}));
}

TEST(Promise, IsEagerAndDroppingItStopsNothing) {
  Log log;
  const auto task = [&]() -> Promise<void> {
    log.emplace_back("started");
    co_await resolved();
    log.emplace_back("resumed");
    co_await sleep_for(1s);
    log.emplace_back("finished");
  };
  in_loop([&] {
    task();
    log.emplace_back("returned");
  });
  EXPECT_EQ(log, (Log{"started", "returned", "resumed", "finished"}));
}

TEST(Promise, AwaitsOfSettledPromisesTakeTurns) {
  for (const bool shortcut : {true, false}) {
    std::string order;
    const auto task = [&](char name, int steps) -> Promise<void> {
      for (int step = 0; step < steps; ++step) {
        co_await resolved();
        order += name;
      }
    };
    in_loop(
        [&] {
          task('a', 4);
          task('b', 2);
        },
        {.await_shortcut = shortcut});
    EXPECT_EQ(order, "ababaa");
  }
}

TEST(Promise, AMillionAwaitsKeepTheStackFlat) {
  for (const bool shortcut : {true, false}) {
    static constexpr auto stack_depth = []() __attribute__((noinline)) { return __builtin_frame_address(0); };
    const auto main = []() -> Promise<void> {
      const Promise<void> settled = resolved();
      co_await settled;
      const void* first = stack_depth();
      for (int count = 0; count < 1'000'000; ++count) co_await settled;
      EXPECT_EQ(stack_depth(), first);
    };
    in_coroutine(main, {.await_shortcut = shortcut});
  }
}

TEST(Promise, AwaitThrowsTheFailureAndSettledDoesNot) {
  in_coroutine([]() -> Promise<void> {
    const Promise<int> failed = throwing_at_once();
    const Result<int> result = co_await failed.settled();
    EXPECT_FALSE(result.has_value());
    EXPECT_THROW(result.value(), std::runtime_error);
    std::exception_ptr caught;
    try {
      co_await failed;
    } catch (...) {
      caught = std::current_exception();
    }
    EXPECT_EQ(caught, result.error());
    const Result<void> success = co_await resolved().settled();
    EXPECT_TRUE(success.has_value());
  });
}

TEST(Resolver, TheFirstCallDecidesEvenWhileItFollowsAPromise) {
  in_coroutine([]() -> Promise<void> {
    const auto pair = make_promise<int>();
    pair.resolver.resolve(value_after(1ms, 1));
    Resolver<int>(pair.resolver).resolve(2);
    pair.resolver.reject(boom());
    const int value = co_await pair.promise;
    EXPECT_EQ(value, 1);
  });
}

TEST(Resolver, DroppingTheLastCopyRejectsWithBrokenPromise) {
  in_coroutine([]() -> Promise<void> {
    const time_point start = now();
    auto pair = make_promise<int>();
    set_timeout([copy = pair.resolver] {}, 7ms);
    pair.resolver = {};
    const Result<int> result = co_await pair.promise.settled();
    EXPECT_EQ(code_of(result), errc::broken_promise);
    EXPECT_EQ(now() - start, 7ms);
  });
}

TEST(Resolver, ABrokenPromiseIsReportedOnlyIfSomeoneWantedIt) {
  EXPECT_EQ(unhandled_in([] { make_promise().promise.then(nothing); }).size(), 1U);
  EXPECT_EQ(unhandled_in([] { make_promise().promise = {}; }), Log{});
}

TEST(Resolver, DroppedByAnExceptionItIsReportedOnlyIfItsPromiseOutlivesThat) {
  const auto drop_by_throwing = [](Promise<void>* keeper) {
    try {
      auto pair = make_promise();
      if (keeper != nullptr) *keeper = pair.promise;
      throw std::runtime_error("unwinds");
    } catch (const std::runtime_error&) {
      return;
    }
  };
  Promise<void> kept;
  EXPECT_EQ(unhandled_in([&] { drop_by_throwing(&kept); }).size(), 1U);
  EXPECT_EQ(unhandled_in([&] { drop_by_throwing(nullptr); }), Log{});
}

TEST(Resolver, DroppedOnAnotherThreadItRejectsOnItsOwn) {
  in_coroutine([]() -> Promise<void> {
    auto pair = make_promise();
    std::thread([resolver = std::move(pair.resolver)] {}).join();
    const Result<void> result = co_await pair.promise.settled();
    EXPECT_EQ(code_of(result), errc::broken_promise);
  });
}

TEST(Resolver, APromiseResolvedWithItselfRejectsAtOnce) {
  const auto resolved_with_itself = [] {
    const auto pair = make_promise<int>();
    pair.resolver.resolve(pair.promise);
    return pair.promise;
  };
  EXPECT_EQ(round_of_observer(resolved_with_itself), 1);
  EXPECT_PRED2(mentions, unhandled_in(resolved_with_itself).at(0), "resolved with itself");
}

}  // namespace rondo::testing
