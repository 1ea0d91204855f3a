// When a sleeping loop wakes.
#include "harness.hpp"

namespace rondo::testing {
namespace {

TEST(SleepUntil, HasNoFloorUnlikeSleepFor) {
  in_coroutine([]() -> Promise<void> {
    const time_point start = now();
    co_await sleep_until(start + 50us);
    EXPECT_EQ(now() - start, 50us);
    co_await sleep_for(50us);
    EXPECT_EQ(now() - start, 1050us);
  });
}

TEST(SleepUntil, ATimeThatHasPassedStillLetsTheLoopTurn) {
  in_coroutine([]() -> Promise<void> {
    const std::uint64_t before = iteration();
    for (const time_point past : {now(), now() - 1h, time_point::min()}) co_await sleep_until(past);
    EXPECT_EQ(iteration() - before, 3U);
  });
}

TEST(SleepUntil, TheEndOfTimeCanBeCancelled) {
  in_coroutine([]() -> Promise<void> {
    std::stop_source stop;
    set_timeout([&] { stop.request_stop(); }, 1h);
    EXPECT_EQ(code_of(co_await sleep_until(time_point::max(), stop.get_token()).settled()), errc::cancelled);
    EXPECT_EQ(code_of(co_await sleep_until(time_point::min(), stop.get_token()).settled()), errc::cancelled);
  });
}

// Load only makes a sleep longer, so it tries until one is short.
TEST(SleepUntil, IsNeverEarlyAndNotRoundedUpToAMillisecond) {
  in_coroutine(
      []() -> Promise<void> {
        std::chrono::nanoseconds lateness = 1s;
        for (int attempt = 0; attempt < 5000 && lateness > 500us; ++attempt) {
          const time_point due = now() + 200us;
          co_await sleep_until(due);
          lateness = now() - due;
          EXPECT_GE(lateness, 0ns);
        }
        EXPECT_LE(lateness, 500us);
      },
      {});
}

}  // namespace
}  // namespace rondo::testing
