// Priorities and keys.
#include <map>
#include <set>

#include "../../workers/src/fork_stacking.hpp"
#include "../../workers/src/priority_aging.hpp"
#include "../../workers/src/slice_turns.hpp"
#include "helpers.hpp"

namespace rondo::testing {
namespace {

using enum Priority;

void note_start(int number) { loop_local<Numbers>().push_back(number); }

// Queues a job for each of `routes` behind a busy worker, and gives the order in which they start.
Promise<Numbers> starting_order(std::vector<JobOptions> routes) {
  const Pool pool = pool_of(1);
  const Signal started;
  const Signal release;
  std::vector jobs{pool.run(hold_worker, started, release)};
  started.wait();
  for (const int number : first_numbers(static_cast<int>(routes.size()))) {
    jobs.push_back(pool.run(routes[number], note_start, number));
  }
  EXPECT_EQ(pool.queued(), routes.size());
  release.raise();
  co_await all(std::move(jobs));
  co_return co_await pool.run([] { return loop_local<Numbers>(); });
}

LOOP_TEST(PoolPriority, HigherJobsOvertakeAndEqualOnesKeepTheirOrder) {
  co_await expect_value(starting_order({{low}, {normal}, {high}, {low}, {normal}, {high}}), Numbers{2, 5, 1, 4, 0, 3});
  co_await expect_value(offload({.priority = high, .key = 7}, twice, 1), 2);
  co_await expect_value(offload({}, twice, 1), 2);
}

LOOP_TEST(PoolPriority, AnUrgentKeyedJobTakesOnlyItsOwnKeysEarlierJobsAlong) {
  co_await expect_value(starting_order({{low, 1}, {low, 2}, {normal}, {high, 2}, {low, 2}}), Numbers{1, 3, 2, 0, 4});
}

LOOP_TEST(PoolPriority, AFloodOfUrgentJobsStarvesNoOther) {
  const Pool pool = pool_of(1);
  std::stop_source stop;
  const auto flood = [&](std::stop_token token) -> Promise<void> {
    while (!token.stop_requested()) co_await pool.run({.priority = high}, [] { busy_wait(1ms); });
  };
  std::vector<Promise<void>> floods(50);
  for (Promise<void>& each : floods) each = flood(stop.get_token());
  co_await all(pool.run({.priority = low}, [] {}), pool.run([] {}));
  stop.request_stop();
  co_await all(std::move(floods));
}

LOOP_TEST(PoolPriority, CountsTowardsTheBound) {
  const Pool pool = pool_of(1, 2);
  const Signal started;
  const Signal release;
  pool.run(hold_worker, started, release);
  started.wait();
  pool.run({.priority = low}, twice, 1);
  pool.run({.key = 1}, twice, 1);
  co_await expect_rejection(pool.run({.priority = high}, twice, 1), errc::queue_full);
  release.raise();
}

TEST(PoolPriority, ACallerThatExitsTakesSuchJobsAlong) {
  const Pool pool = pool_of(1);
  const Signal started;
  const Signal release;
  block_on([&] {
    pool.run(hold_worker, started, release);
    started.wait();
    for (const JobOptions& route : {JobOptions{high}, {low, 1}, {normal, 1}}) pool.run(route, note_start, 1);
    exit_loop(0);
  });
  EXPECT_EQ(pool.queued(), 0U);
  release.raise();
  EXPECT_EQ(block_on([&] { return pool.run({low, 1}, [] { return loop_local<Numbers>(); }); }), Numbers());
}

TEST(PriorityAging, GivesAPassedOverPriorityATenthOfTheTimeAfter100Milliseconds) {
  constexpr std::int64_t millisecond = 1'000'000;
  detail::PriorityAging aging;
  std::vector<std::int64_t> turns_of_low;
  for (std::int64_t time = 0; time < 140; ++time) {
    if (aging.choose(detail::roots_of(high) | detail::roots_of(low), time * millisecond) == low) {
      turns_of_low.push_back(time);
    }
  }
  EXPECT_EQ(turns_of_low, (std::vector<std::int64_t>{100, 110, 120, 130}));
}

TEST(ForkStacking, GivesBuriedForksAsManySlicesAsThePileTook) {
  detail::ForkStacking stacking;
  for (const std::uint64_t end : {10, 12, 14, 16}) {
    EXPECT_TRUE(stacking.allows_root());
    stacking.note_stacked(end);
  }
  for (int slice = 0; slice < 3; ++slice) stacking.begin_slice(true);
  stacking.note_taken(9);
  for (int slice = 0; slice < 3; ++slice) {
    EXPECT_FALSE(stacking.allows_root());
    stacking.begin_slice(true);
  }
  EXPECT_TRUE(stacking.allows_root());
}

LOOP_TEST(PoolKey, SendsItsJobsToOneWorkerInOrder) {
  const Pool pool = pool_of(4);
  const auto count_for = [](int key) { return std::pair(gettid(), loop_local<std::map<int, int>>()[key]++); };
  std::vector<Promise<std::pair<pid_t, int>>> jobs;
  for (const int number : first_numbers(2000)) {
    const int key = number % 8 * 4;  // multiples of the number of workers
    jobs.push_back(pool.run({.priority = static_cast<Priority>(number % 3), .key = key}, count_for, key));
  }
  const auto results = co_await all(std::move(jobs));
  std::set<pid_t> workers;
  for (const int number : first_numbers(2000)) {
    EXPECT_EQ(results[number], std::pair(results[number % 8].first, number / 8));
    workers.insert(results[number].first);
  }
  EXPECT_EQ(workers.size(), 4U);
}

TEST(SliceTurns, ForksGetAsMuchTimeAsALongSliceOfRoots) {
  detail::SliceTurns turns;
  std::string order;
  for (const std::int64_t now : {0, 30, 40, 50, 60, 61, 62}) {
    order += turns.begins_with_roots(now, now == 30) ? 'r' : 'f';
  }
  EXPECT_EQ(order, "rfffrfr");
}

}  // namespace
}  // namespace rondo::testing
