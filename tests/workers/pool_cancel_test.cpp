// Stop tokens on jobs, and stops that race with an outcome.
#include <rondo/loop_thread.hpp>

#include "helpers.hpp"

namespace rondo::testing {
namespace {

void count_run(Signal runs) { runs.raise(); }

LOOP_TEST(PoolCancel, AQueuedJobRejectsAtOnceFreesItsPlaceAndNeverStarts) {
  const Pool pool = pool_of(1, 1);
  const Signal started;
  const Signal release;
  const Signal runs;
  pool.run(hold_worker, started, release);
  started.wait();
  std::stop_source stop;
  const auto queued = pool.run(stop.get_token(), count_run, runs);
  std::thread([&] { stop.request_stop(); }).join();
  co_await expect_rejection(queued, errc::cancelled);
  co_await expect_rejection(pool.run(stop.get_token(), count_run, runs), errc::cancelled);
  EXPECT_EQ(pool.queued(), 0U);
  const auto next = pool.run(twice, 1);
  release.raise();
  co_await expect_value(next, 2);
  EXPECT_EQ(runs.count(), 0);
}

LOOP_TEST(PoolCancel, AQueuedJobGivesUpItsArgumentsAtOnceAndAPortAmongThemTellsWhy) {
  const Pool pool = pool_of(1);
  const Signal started;
  const Signal release;
  pool.run(hold_worker, started, release);
  started.wait();
  for (const JobOptions& route : {JobOptions(), {.priority = Priority::low}, {.key = 1}}) {
    std::stop_source stop;
    auto [ours, theirs] = int_channel();
    const auto job = pool.run(
        {.priority = route.priority, .key = route.key, .token = stop.get_token()}, [](IntPort) {}, std::move(theirs));
    stop.request_stop();
    EXPECT_TRUE(ours.is_closed());
    co_await expect_rejection(job, errc::cancelled);
    co_await expect_rejection(ours.receive(), errc::cancelled);
    EXPECT_EQ(pool.queued(), 0U);
  }
  release.raise();
}

LOOP_TEST(PoolCancel, ARunningJobGetsTheTokenAndSettlesWhenItReturns) {
  const Pool pool = pool_of(1);
  const Signal started;
  const auto work_until_stopped = [](std::stop_token token, Signal signal) {
    signal.raise();
    while (!token.stop_requested()) std::this_thread::yield();
    return 5;
  };
  std::stop_source stop;
  const auto running = pool.run(stop.get_token(), work_until_stopped, started);
  started.wait();
  stop.request_stop();
  co_await expect_value(running, 5);
}

LOOP_TEST(PoolCancel, AStopThatRacesWithAJobGivesOneOutcome) {
  const Pool pool = pool_of(1);
  const LoopThread stopper;
  for (int round = 0; round < 500; ++round) {
    const std::stop_source stop;
    const Signal runs;
    stopper.handle().post([stop] { stop.request_stop(); });
    const std::exception_ptr failure = co_await rejection_of(pool.run(stop.get_token(), count_run, runs));
    co_await pool.run(twice, 0);  // the one worker is past the job
    EXPECT_EQ(runs.count(), failure ? 0 : 1);
    EXPECT_TRUE(!failure || code_of(failure) == errc::cancelled);
  }
}

LOOP_TEST(PortCancel, AStopThatRacesWithAMessageNeitherLosesNorRepeatsIt) {
  const auto worker = start_worker<int, int>(echo);
  const LoopThread stopper;
  for (int round = 0; round < 500; ++round) {
    const std::stop_source stop;
    const auto waiting = worker.receive(stop.get_token());
    stopper.handle().post([stop] { stop.request_stop(); });
    worker.post(round);
    const std::exception_ptr failure = co_await rejection_of(waiting);
    EXPECT_TRUE(!failure || code_of(failure) == errc::cancelled);
    const auto delivering = failure ? worker.receive() : waiting;
    co_await expect_value(delivering, round);
  }
}

}  // namespace
}  // namespace rondo::testing
