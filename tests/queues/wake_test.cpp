// Who wakes whom: Gate, Doorbell and SpinPolicy.
#include <gtest/gtest.h>

#include <atomic>
#include <rondo/detail/doorbell.hpp>
#include <rondo/detail/gate.hpp>
#include <rondo/detail/spin_policy.hpp>
#include <thread>

#include "support/eventually.hpp"
#include "support/settings.hpp"

namespace rondo::detail {
namespace {

struct CountingSleeper final : Sleeper {
  void wake() noexcept override { ++wakes; }
  std::atomic<int> wakes = 0;
};

constexpr std::chrono::microseconds spin_length(50);

int sleeps_before_next_spin(SpinPolicy& policy) {
  int sleeps = 0;
  while (!policy.should_spin(spin_length, spin_length)) ++sleeps;
  return sleeps;
}

}  // namespace

TEST(Gate, ANoticePreventsSleepAndOnlyTheFirstDuringSleepWakes) {
  Gate gate;
  EXPECT_FALSE(gate.notify());
  EXPECT_FALSE(gate.try_sleep());
  gate.clear_notice();
  ASSERT_TRUE(gate.try_sleep());
  EXPECT_TRUE(gate.notify());
  EXPECT_FALSE(gate.notify());
  gate.end_sleep();
  EXPECT_TRUE(gate.has_notice());
}

TEST(Gate, TryCloseWaitsForASenderAndYieldsToItsNotice) {
  Gate gate;
  ASSERT_TRUE(gate.enter());
  const std::jthread sender([&] {
    EXPECT_FALSE(gate.notify());
    gate.leave();
  });
  EXPECT_FALSE(gate.try_close());
  gate.clear_notice();
  EXPECT_TRUE(gate.try_close());
  EXPECT_FALSE(gate.enter());
}

TEST(Gate, CloseRefusesNewSendersAndWaitsForThoseInside) {
  Gate gate;
  bool finished = false;
  ASSERT_TRUE(gate.enter());
  const std::jthread sender([&] {
    while (!gate.is_closed()) std::this_thread::yield();
    EXPECT_FALSE(gate.enter());
    finished = true;
    gate.leave();
  });
  gate.close();
  EXPECT_TRUE(finished);
}

TEST(Doorbell, WakesOnceForEachArmingAlsoAfterALongQuietRun) {
  const auto sleeper = make_ref<CountingSleeper>();
  Doorbell bell;
  for (const int quiet_rings : {0, 10'000, 1}) {
    for (int ring = 0; ring < quiet_rings; ++ring) bell.ring();
    bell.arm(*sleeper);
    bell.ring();
    bell.ring();
  }
  bell.arm(*sleeper);
  bell.disarm();
  bell.ring();
  EXPECT_EQ(sleeper->wakes, 3);
}

TEST(Doorbell, EitherTheReaderSeesTheWorkOrThePublisherSeesTheReader) {
  const int rounds = rondo::testing::stress_size(1000);
  const auto sleeper = make_ref<CountingSleeper>();
  Doorbell bell;
  std::atomic<int> work = 0;
  std::atomic<int> prepared = 0;
  std::atomic<int> started = 0;
  std::atomic<int> rung = 0;
  const auto wait_until = [](const std::atomic<int>& counter, int round) {
    EXPECT_TRUE(rondo::testing::eventually([&] { return counter >= round; }));
  };
  const std::jthread publisher([&] {
    for (int round = 1; round <= rounds; ++round) {
      wait_until(prepared, round);
      // Some rounds come after enough rings for the publisher to have stopped fencing.
      for (int ring = 0; ring < (round % 8 == 0 ? 3000 : 0); ++ring) bell.ring();
      started = round;
      for (int pause = 0; pause < round % 50; ++pause) cpu_relax();
      work.store(round, std::memory_order_relaxed);  // ordered by the bell alone
      bell.ring();
      rung = round;
    }
  });
  int lost = 0;
  for (int round = 1; round <= rounds; ++round) {
    const int wakes_before = sleeper->wakes;
    prepared = round;
    wait_until(started, round);
    bell.arm(*sleeper);
    const bool saw_work = work.load(std::memory_order_relaxed) == round;  // ordered by the bell alone
    wait_until(rung, round);
    lost += !saw_work && sleeper->wakes == wakes_before ? 1 : 0;
    bell.disarm();
  }
  EXPECT_EQ(lost, 0);
}

TEST(SpinPolicy, BacksOffWhileSpinsAreWastedButNeverGivesUp) {
  SpinPolicy policy;
  EXPECT_EQ(sleeps_before_next_spin(policy), 0);
  int previous = 0;
  for (int spin = 0; spin < 40; ++spin) {
    policy.wasted();
    const int sleeps = sleeps_before_next_spin(policy);
    EXPECT_GE(sleeps, std::min(2 * previous, 500));
    previous = sleeps;
  }
  EXPECT_GT(previous, 500);
  EXPECT_LT(previous, 5000);
}

TEST(SpinPolicy, TriesNoSpinForSparseTrafficOrWhenTurnedOff) {
  SpinPolicy policy;
  EXPECT_FALSE(policy.should_spin(spin_length, 20 * spin_length));
  EXPECT_FALSE(policy.should_spin({}, {}));
  EXPECT_TRUE(policy.should_spin(spin_length, 2 * spin_length));
}

TEST(SpinPolicy, ForgivesOnlyAfterARunOfSuccesses) {
  for (const int successes : {1, 200}) {
    SpinPolicy policy;
    for (int spin = 0; spin < 8; ++spin) policy.wasted();
    for (int spin = 0; spin < successes; ++spin) policy.paid_off();
    policy.wasted();
    EXPECT_EQ(sleeps_before_next_spin(policy) == 1, successes == 200);
  }
}

}  // namespace rondo::detail
