// No source holds the loop for more than a few slow callbacks, however many quick ones came before.
#include "helpers.hpp"

namespace rondo::testing {
namespace {

constexpr int quick_steps = 1000;
constexpr int slow_steps = 24;

// Counts the slow steps that share a turn.
struct SlowSteps {
  void take(int number) {
    if (number < quick_steps) return;
    busy_wait(11ms);  // the coarse clock moves at least every 10 ms
    in_turn = std::exchange(turn, iteration()) == iteration() ? in_turn + 1 : 1;
    most = std::max(most, in_turn);
    ++taken;
  }

  std::uint64_t turn = 0;
  int in_turn = 0;
  int most = 0;
  int taken = 0;
};

void expect_a_few_in_each_turn(const std::function<void(SlowSteps&)>& queue_steps) {
  SlowSteps steps;
  block_on([&] { queue_steps(steps); });
  EXPECT_EQ(steps.taken, slow_steps);
  EXPECT_LE(steps.most, 6);
}

TEST(Fairness, AmongMessages) {
  expect_a_few_in_each_turn([](SlowSteps& steps) {
    const auto [out, in] = int_channel();
    for (const int number : first_numbers(quick_steps + slow_steps)) out.post(number);
    in.on_message([&steps](int number) { steps.take(number); });
  });
}

TEST(Fairness, AmongPostedTasks) {
  expect_a_few_in_each_turn([](SlowSteps& steps) {
    for (const int number : first_numbers(quick_steps + slow_steps)) {
      this_loop().post([&steps, number] { steps.take(number); });
    }
  });
}

TEST(Fairness, AmongResultsOfJobs) {
  const Pool pool = pool_of(1);
  expect_a_few_in_each_turn([&](SlowSteps& steps) {
    for (const int number : first_numbers(quick_steps + slow_steps)) {
      pool.run([](int same) { return same; }, number).then([&steps](int same) { steps.take(same); });
    }
    const Signal last_has_started;
    pool.run([](Signal signal) { signal.raise(); }, last_has_started);
    last_has_started.wait();
  });
}

}  // namespace
}  // namespace rondo::testing
