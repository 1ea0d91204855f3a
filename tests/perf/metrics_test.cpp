#include <sys/resource.h>

#include <algorithm>
#include <future>
#include <rondo/rondo.hpp>
#include <thread>

#include "support/support.hpp"

namespace rondo::testing {
namespace {

template <class Figures>
Figures named(const std::vector<Figures>& all, const std::string& name) {
  return all.at(std::ranges::find(all, name, &Figures::name) - all.begin());
}

perf::LoopMetrics figures_of(const std::string& loop) { return named(perf::metrics(0s).loops, loop); }

void wait_until_asleep(const std::string& loop) {
  while (figures_of(loop).sleeps == 0) std::this_thread::sleep_for(1ms);
}

TEST(Metrics, CountTurnsStepsAndWhatWaits) {
  perf::LoopMetrics in_main;
  perf::LoopMetrics at_end;
  const auto main = [&] {
    for (int count = 0; count < 3; ++count) next_tick([] {});
    for (int count = 0; count < 4; ++count) queue_microtask([] {});
    for (int count = 0; count < 2; ++count) set_immediate([] {});
    for (int count = 0; count < 5; ++count) this_loop().post([] {});
    set_timeout([] {}, 2h).unref();
    set_timeout(
        [&] {
          at_end = perf::this_loop_metrics();
          EXPECT_EQ(at_end.turns, iteration());
        },
        1h);
    in_main = perf::this_loop_metrics();
  };
  run(main, virtual_time());
  EXPECT_EQ(std::tuple(in_main.timers, in_main.immediates, in_main.posts), std::tuple(1, 2, 5));
  EXPECT_EQ(std::tuple(at_end.timers, at_end.immediates, at_end.posts), std::tuple(0, 0, 0));
  EXPECT_EQ(std::tuple(at_end.ticks, at_end.microtasks), std::tuple(3, 4));
  EXPECT_EQ(at_end.callbacks, (std::array<std::uint64_t, 6>{1, 0, 5, 2, 0, 1}));
  EXPECT_EQ(at_end.callbacks_in(Phase::check), 2U);
}

TEST(Metrics, OfThisLoopNeedALoop) { EXPECT_EQ(code_of(failure_of(perf::this_loop_metrics)), errc::no_loop); }

TEST(Metrics, CountSleepsAndWakeUpsFromAnotherThread) {
  const LoopThread thread({.name = "sleeper"});
  while (figures_of("sleeper").wake_ups < 2) {
    std::this_thread::sleep_for(2ms);
    thread.submit([] {}).get();
  }
  EXPECT_GE(figures_of("sleeper").sleeps, 2U);
}

TEST(Metrics, HaveTheHeapAndUnreadMessagesOfAnotherLoop) {
  const LoopThread thread({.name = "hoarder"});
  const auto hoard = [] {
    // Through a port, since not every build of mimalloc stands behind operator new.
    using Kilobyte = std::array<char, 1000>;
    const auto& store = loop_local<std::pair<Port<Kilobyte, int>, Port<int, Kilobyte>>>() =
        make_channel<Kilobyte, int>();
    for (int count = 0; count < 1000; ++count) store.first.post(Kilobyte());
    auto& ports = loop_local<std::pair<Port<int, int>, Port<int, int>>>() = make_channel<int>();
    ports.second.on_close([] {});
    for (const int message : {1, 2, 3}) ports.first.post(message);
  };
  thread.submit(hoard).get();
  EXPECT_FALSE(figures_of("hoarder").allocated_bytes);
  const perf::LoopMetrics figures = named(perf::metrics(20s).loops, "hoarder");
  EXPECT_EQ(figures.unread_messages, 3U);
  ASSERT_TRUE(figures.allocated_bytes);
  if (thread.submit(heap_size).get() != 0) {  // a sanitizer's allocator does not say
    EXPECT_GE(*figures.allocated_bytes, 1'000'000U);
  }
}

TEST(Metrics, DoNotWaitForABlockedLoop) {
  const LoopThread thread({.name = "blocked", .stall_limit = 0s});
  std::promise<void> has_begun;
  std::promise<void> may_end;
  auto done = thread.submit([&] {
    has_begun.set_value();
    may_end.get_future().wait();
  });
  has_begun.get_future().wait();
  EXPECT_FALSE(named(perf::metrics().loops, "blocked").allocated_bytes);
  run([] {
    const auto waits = [] {
      rusage usage{};
      getrusage(RUSAGE_THREAD, &usage);
      return usage.ru_nvcsw;
    };
    constexpr int scrapes = 100;
    const long before = waits();
    for (int count = 0; count < scrapes; ++count) perf::prometheus_text();
    EXPECT_LT(waits() - before, scrapes);  // a few may meet the watchdog at the mutex
  });
  may_end.set_value();
  done.get();
}

TEST(Metrics, OnALoopChargeAHoardToItsSenderByALaterCall) {
  static constexpr std::size_t size = 20'000'000;
  const auto main = []() -> Promise<void> {
    const LoopThread hoarder({.name = "hoarder"});
    const std::size_t before = heap_size();
    std::string sent(size, 'x');
    const bool strings_are_counted = heap_size() >= before + size;  // see heap_size() in docs/guarantees.md
    hoarder.submit([text = std::move(sent)]() mutable { loop_local<std::string>() = std::move(text); }).get();
    while (!named(perf::metrics().loops, "hoarder").allocated_bytes) co_await yield();
    if (strings_are_counted) {
      EXPECT_GE(named(perf::metrics().loops, "sender").allocated_bytes, size);
    }
  };
  block_on(main, {.name = "sender"});
}

TEST(Metrics, GiveNamesakesLastingIndicesAndReuseThem) {
  const auto indices = [] {
    std::vector<std::size_t> found;
    for (const auto& loop : perf::metrics(0s).loops) {
      if (loop.name.starts_with("twin")) found.push_back(loop.index);
    }
    return found;
  };
  // Both names are printed with U+FFFD.
  std::optional<LoopThread> first(LoopOptions{.name = "twin\xFE"});
  const LoopThread second({.name = "twin\xFF"});
  EXPECT_EQ(indices(), (std::vector<std::size_t>{0, 1}));
  first.emplace(LoopOptions{.name = "twin\xFE"});
  EXPECT_EQ(indices(), (std::vector<std::size_t>{1, 0}));
}

TEST(Metrics, CanBeReadWhileLoopsAndPoolsComeAndGo) {
  std::jthread reader([](const std::stop_token& stop) {
    while (!stop.stop_requested()) perf::prometheus_text();
  });
  const auto main = []() -> Promise<int> {
    const Pool pool(PoolOptions{.workers = 2, .name = "brief"});
    co_return co_await pool.run([] { return 7; });
  };
  for (int round = 0; round < 20; ++round) EXPECT_EQ(block_on(main), 7);
  EXPECT_EQ(std::ranges::count(perf::metrics().pools, "brief", &perf::PoolMetrics::name), 0);
}

// Timing is for good, so this needs a process of its own.
TEST(Timing, IsOffUntilAskedForAndThenCountsASleepThatHadBegunAsIdle) {
  const auto check = [] {
    const LoopThread thread({.name = "early"});
    wait_until_asleep("early");
    const bool was_off = !figures_of("early").timing;
    std::this_thread::sleep_for(5ms);
    perf::enable_timing();
    std::this_thread::sleep_for(50ms);
    const auto asleep = figures_of("early").timing->idle;
    thread.submit([] {}).get();
    return was_off && asleep >= 25ms && figures_of("early").timing->idle >= asleep;
  };
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(_exit(check() ? 0 : 1), ::testing::ExitedWithCode(0), "");
}

TEST(Timing, SplitsALoopsLifeIntoBusyAndIdle) {
  perf::enable_timing();
  const auto began = now();
  const perf::LoopTiming timing = block_on([]() -> Promise<perf::LoopTiming> {
    busy_wait(30ms);
    while (perf::this_loop_metrics().timing->idle < 30ms) co_await sleep_for(10ms);
    co_return *perf::this_loop_metrics().timing;
  });
  EXPECT_GE(timing.busy, 30ms);
  EXPECT_LE(timing.busy + timing.idle, now() - began);
  EXPECT_GE(timing.delay.buckets.front(), 3U);
  EXPECT_DOUBLE_EQ((perf::LoopTiming{.busy = 1s, .idle = 3s, .delay = {}}.utilisation()), 0.25);
}

TEST(Timing, ALongCallbackShowsAsSeveralDelays) {
  perf::enable_timing();
  const perf::Histogram delay = block_on([]() -> Promise<perf::Histogram> {
    while (perf::this_loop_metrics().timing->delay.quantile(1) < 100ms) {
      std::this_thread::sleep_for(100ms);
      co_await yield();
    }
    co_return perf::this_loop_metrics().timing->delay;
  });
  EXPECT_GE(delay.count(), 5U);
  EXPECT_GE(delay.sum, 150ms);
}

TEST(Timing, PoolsHaveWaitAndRunTimes) {
  perf::enable_timing();
  const perf::PoolMetrics figures = block_on([]() -> Promise<perf::PoolMetrics> {
    const Pool pool(PoolOptions{.workers = 1, .name = "timed"});
    auto slow = pool.run([] { std::this_thread::sleep_for(30ms); });
    auto quick = pool.run([] {});
    co_await slow;
    co_await quick;
    co_return named(perf::metrics().pools, "timed");
  });
  EXPECT_EQ(std::tuple(figures.workers, figures.queued), std::tuple(1, 0));
  EXPECT_EQ(std::tuple(figures.timing->wait.count(), figures.timing->run.count()), std::tuple(2, 2));
  EXPECT_GE(figures.timing->run.sum, 30ms);
  EXPECT_GT(figures.timing->wait.sum, 0ms);
}

TEST(Histogram, BucketsIncludeTheirBounds) {
  perf::Histogram histogram;
  EXPECT_EQ(histogram.quantile(0.5), 0s);
  for (const std::chrono::nanoseconds time : {2'000ns, 2'001ns, 100'000'000'000ns, 100'000'000'001ns}) {
    ++histogram.buckets.at(perf::Histogram::bucket_of(time));
  }
  EXPECT_EQ(histogram.quantile(0), 2us);
  EXPECT_EQ(histogram.quantile(0.5), 2200ns);
  EXPECT_EQ(histogram.quantile(0.75), 100s);
  EXPECT_EQ(histogram.quantile(1), std::chrono::nanoseconds::max());
  EXPECT_EQ(code_of(failure_of([&] { return histogram.quantile(99); })), std::errc::invalid_argument);
}

TEST(Histogram, ResolvesEveryDurationToATenth) {
  for (std::chrono::nanoseconds time = 100ns; time <= 100s; time += time / 100) {
    const auto bound = perf::Histogram::upper_bound(perf::Histogram::bucket_of(time));
    ASSERT_GE(bound, time);
    ASSERT_LE(bound, time + (time / 10));
  }
}

TEST(Histogram, SubtractionGivesAnInterval) {
  perf::LoopTiming earlier{.busy = 9s, .idle = 1s, .delay = {.sum = 5s}};
  earlier.delay.buckets.at(perf::Histogram::bucket_of(1s)) = 5;
  perf::LoopTiming later{.busy = 10s, .idle = 4s, .delay = earlier.delay};
  later.delay.buckets.at(perf::Histogram::bucket_of(3ms)) = 2;
  later.delay.sum += 6ms;

  const perf::LoopTiming interval = later - earlier;
  EXPECT_DOUBLE_EQ(interval.utilisation(), 0.25);
  EXPECT_EQ(std::tuple(interval.delay.count(), interval.delay.sum), std::tuple(2, 6ms));
  EXPECT_EQ(interval.delay.quantile(0.99), 3ms);
  EXPECT_EQ((earlier - later).delay.count(), 0U);
}

}  // namespace
}  // namespace rondo::testing
