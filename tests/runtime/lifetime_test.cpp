// How long coroutines, callables and finished work stay in memory.
#include <rondo/cancellation.hpp>
#include <rondo/combinators.hpp>
#include <rondo/emitter.hpp>
#include <rondo/loop_handle.hpp>
#include <rondo/loop_thread.hpp>
#include <set>

#include "runtime/harness.hpp"

namespace rondo::testing {
namespace {

// Stands for a coroutine lambda with captures: its coroutine reads the object after it has been suspended.
class Closure {
 public:
  struct Instances {
    std::set<const Closure*> intact;  // neither destroyed nor moved from
    int finished_intact = 0;
  };

  explicit Closure(Instances& instances) : instances_(&instances) { instances.intact.insert(this); }
  Closure(Closure&& other) noexcept : Closure(*other.instances_) { instances_->intact.erase(&other); }
  ~Closure() { instances_->intact.erase(this); }

  Promise<void> operator()() const {
    Instances& instances = *instances_;
    co_await sleep_for(2ms);
    instances.finished_intact += static_cast<int>(instances.intact.count(this));
  }
  Promise<void> operator()(const std::stop_token& /*token*/) const { return (*this)(); }
  Promise<void> operator()(const std::exception_ptr& /*failure*/) const { return (*this)(); }

 private:
  Instances* instances_;
};

using ClosureUse = std::pair<const char*, void (*)(Closure)>;

constexpr auto closure_uses = std::to_array<ClosureUse>({
    {"next_tick", [](Closure closure) { next_tick(std::move(closure)); }},
    {"queue_microtask", [](Closure closure) { queue_microtask(std::move(closure)); }},
    {"set_immediate", [](Closure closure) { set_immediate(std::move(closure)); }},
    {"set_timeout", [](Closure closure) { set_timeout(std::move(closure), 1ms); }},
    {"set_interval",
     [](Closure closure) {
       const Timer interval = set_interval(std::move(closure), 1ms);
       set_timeout([interval] { interval.cancel(); }, 1ms);
     }},
    {"post", [](Closure closure) { this_loop().post(std::move(closure)); }},
    {"then", [](Closure closure) { resolved().then(std::move(closure)); }},
    {"catch_error", [](Closure closure) { rejected(boom()).catch_error(std::move(closure)); }},
    {"finally", [](Closure closure) { resolved().finally(std::move(closure)); }},
    {"spawn", [](Closure closure) { spawn(std::move(closure)); }},
    {"spawn's argument",
     [](Closure closure) { spawn([](const Closure& kept) { return kept(); }, std::move(closure)); }},
    {"with_timeout that expires", [](Closure closure) { with_timeout(1ms, std::move(closure)).mark_handled(); }},
    {"TaskGroup that is dropped", [](Closure closure) { TaskGroup().spawn(std::move(closure)); }},
    {"Emitter that is dropped",
     [](Closure closure) {
       Emitter<> emitter;
       emitter.once(std::move(closure));
       emitter.emit();
     }},
});

// Sanitizers replace the heap that heap_size() asks, so this bites in the builds without them.
void expect_level_memory(const std::function<Promise<void>(const Promise<void>&, const std::stop_token&)>& operation) {
  in_coroutine([&]() -> Promise<void> {
    constexpr std::size_t rounds = 2000;
    const std::stop_source never_stopped;
    const auto long_lived = make_promise();
    std::size_t before = 0;
    for (std::size_t round = 0; round < 2 * rounds; ++round) {
      if (round == rounds) before = heap_size();
      co_await operation(long_lived.promise, never_stopped.get_token()).settled();
    }
    EXPECT_LT(heap_size(), before + (4 * rounds));
    long_lived.resolver.resolve();
  });
}

}  // namespace

TEST(Lifetime, EveryApiKeepsACallableInPlaceUntilItsPromiseSettlesAndNoLonger) {
  for (const ClosureUse& use : closure_uses) {
    SCOPED_TRACE(use.first);
    Closure::Instances instances;
    in_loop([&] {
      use.second(Closure(instances));
      set_timeout([&] { EXPECT_EQ(instances.intact.size(), 0U); }, 10ms);
    });
    EXPECT_EQ(instances.finished_intact, 1);
  }
}

TEST(Lifetime, SoDoTheCallsThatStartALoop) {
  Closure::Instances instances;
  run(Closure(instances));
  run_module(Closure(instances));
  block_on(Closure(instances));
  EXPECT_EQ(instances.finished_intact, 3);
}

TEST(Lifetime, SoDoesSubmit) {
  const auto length_later = [text = std::string(100, 'x')]() -> Promise<std::ptrdiff_t> {
    co_await yield();
    co_return std::ranges::count(text, 'x');
  };
  EXPECT_EQ(LoopThread().submit(length_later).get(), 100);
}

TEST(Lifetime, ParametersAndLocalsDieWhenTheCoroutineFinishesNotWithItsPromise) {
  for (const bool throws : {false, true}) {
    Log log;
    const auto task = [&](Tripwire /*parameter*/) -> Promise<void> {
      const Tripwire local = on_destruction(say(log, "local"));
      co_await yield();
      if (throws) throw_boom()();
    };
    in_coroutine([&]() -> Promise<void> {
      const Promise<void> kept = task(on_destruction(say(log, "parameter")));
      EXPECT_EQ(log, Log{});
      co_await kept.settled();
      EXPECT_EQ(log, (Log{"local", "parameter"}));
    });
  }
}

TEST(Lifetime, AHandleDoesNotKeepACallbackThatCanNoLongerRun) {
  in_coroutine([]() -> Promise<void> {
    const auto witness = std::make_shared<int>();
    const Promise<void> link = resolved().then([witness] {});
    const Immediate ran = set_immediate([witness] {});
    const Timer cancelled = set_timeout([witness] {}, 1h);
    cancelled.cancel();
    co_await yield();
    EXPECT_EQ(witness.use_count(), 1);
  });
}

TEST(FinishedWork, ADecidedCombinatorLetsGoOfTheValuesItGathered) {
  in_coroutine([]() -> Promise<void> {
    const auto witness = std::make_shared<int>();
    const Promise<void> long_lived = sleep_for(1h);
    race(resolved(witness), long_lived);
    any(resolved(witness), long_lived);
    all(resolved(witness), rejected(boom()), long_lived).mark_handled();
    co_await yield();
    EXPECT_EQ(witness.use_count(), 1);
  });
}

TEST(FinishedWork, LeavesNothingOnALongLivedPromise) {
  expect_level_memory([](const auto& long_lived, const auto&) { return race(long_lived, resolved()); });
  expect_level_memory([](const auto& long_lived, const auto&) { return any(long_lived, resolved()); });
  expect_level_memory([](const auto& long_lived, const auto&) { return all(long_lived, rejected(boom())); });
  expect_level_memory([](const auto& long_lived, const auto&) {
    return with_timeout(1ms, [long_lived](std::stop_token inner) { return race(long_lived, sleep_for(1h, inner)); });
  });
}

TEST(FinishedWork, LeavesNothingOnALongLivedTokenOrAmongTheTimers) {
  expect_level_memory([](const auto&, const auto& token) { return sleep_for(1ms, token); });
  expect_level_memory([](const auto&, const auto& token) { return yield(token); });
  expect_level_memory([](const auto&, const auto& token) { return this_loop().call(token, nothing); });
  expect_level_memory([](const auto&, const auto& token) {
    return with_timeout(1h, [](const std::stop_token& inner) { return yield(inner); }, token);
  });
  expect_level_memory([](const auto&, const auto& token) {
    TaskGroup group(token);
    group.spawn(nothing);
    return group.join(token);
  });
}

}  // namespace rondo::testing
