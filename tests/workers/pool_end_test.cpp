// Workers that die or cannot start, and pools and callers that go.
#include "helpers.hpp"

namespace rondo::testing {
namespace {

// State that tells when its worker has ended.
std::shared_ptr<void> raise_at_end(Signal ended) {
  return {nullptr, [ended](void*) { ended.raise(); }};
}

Promise<void> wait_for_ever(Signal started) {
  started.raise();
  co_await sleep_for(1h);
}

LOOP_TEST(PoolEnd, ADeadWorkerFailsOnlyItsOwnJobsAndIsReplaced) {
  const Signal inits;
  const Pool pool({.workers = 2}, [](Signal count) { count.raise(); }, inits);
  const Signal started;
  const Signal release;
  const auto bystander = pool.run(hold_worker, started, release);
  started.wait();

  const auto victim = pool.run(wait_for_ever, started);
  pool.run([] { next_tick([] { throw Crash(); }); });
  const auto queued = pool.run(twice, 2);
  const std::exception_ptr failure = co_await rejection_of(victim);
  EXPECT_EQ(code_of(failure), errc::worker_exited);
  EXPECT_TRUE(mentions(describe(failure), "crash"));
  co_await expect_value(queued, 4);
  EXPECT_EQ(inits.count(), 3);
  release.raise();
  co_await bystander;
}

void throw_until_mended(Signal attempts, Signal mended) {
  attempts.raise();
  if (mended.count() == 0) throw Crash();
}

LOOP_TEST(PoolEnd, AnInitThatThrowsFailsTheJobsAndIsTriedAgainForLaterOnes) {
  const Signal attempts;
  const Signal mended;
  const Pool pool({.workers = 2}, throw_until_mended, attempts, mended);
  EXPECT_TRUE(is_crash(co_await rejection_of(pool.run(twice, 1))));
  EXPECT_GE(attempts.count(), 2 * 3);
  EXPECT_TRUE(is_crash(co_await rejection_of(pool.run({.key = 1}, twice, 1))));
  mended.raise();
  while (!co_await pool.run(twice, 1).settled()) co_await sleep_for(10ms);
  for (const int key : {0, 1}) co_await expect_value(pool.run({.key = key}, twice, key), 2 * key);
}

LOOP_TEST(PoolEnd, ThePauseBetweenTriesGrows) {
  const Signal attempts;
  const time_point began = now();
  const Pool pool({.workers = 1}, throw_until_mended, attempts, Signal());
  while (attempts.count() < 5) {
    EXPECT_TRUE(is_crash(co_await rejection_of(pool.run(twice, 1))));
    co_await sleep_for(1ms);
  }
  EXPECT_GE(now() - began, 5ms + 20ms + 80ms + 320ms);
}

LOOP_TEST(PoolEnd, OnlyTheKeyedJobsOfAWorkerThatCannotStartFail) {
  const auto throw_on_second_worker = [] {
    std::array<char, 16> name{};
    pthread_getname_np(pthread_self(), name.data(), name.size());
    if (name.data() == std::string_view("pool 1")) throw Crash();
  };
  const Pool pool({.workers = 2}, throw_on_second_worker);
  for (int round = 0; round < 2; ++round) {
    EXPECT_TRUE(is_crash(co_await rejection_of(pool.run({.key = 1}, twice, 1))));
    co_await expect_value(pool.run({.key = 0}, twice, 1), 2);
    co_await expect_value(pool.run(twice, 1), 2);
  }
}

TEST(PoolEnd, DroppingThePoolDoesNotWaitForInitOrForItsState) {
  const Signal started;
  const Signal dropped;
  const Signal ended;
  const auto slow_init = [](Signal has_started, Signal is_dropped, Signal has_ended) {
    hold_worker(has_started, is_dropped);
    return raise_at_end(has_ended);
  };
  block_on([&] {
    {
      const Pool pool({.workers = 1}, slow_init, started, dropped, ended);
      started.wait();
    }
    set_immediate([&] { dropped.raise(); });
  });
  EXPECT_EQ(ended.count(), 1);
}

TEST(PoolEnd, AResultForACallerThatHasEndedIsDestroyed) {
  const Pool pool = pool_of(2);
  const Signal started;
  const Signal release;
  const auto give_back_later = [](IntPort port, Signal has_started, Signal is_released) {
    hold_worker(has_started, is_released);
    return port;
  };
  auto [ours, theirs] = int_channel();
  block_on([&] {
    pool.run(give_back_later, std::move(theirs), started, release);
    started.wait();
    exit_loop(0);
  });
  release.raise();
  EXPECT_EQ(block_on([&] { return ours.receive(); }), std::nullopt);
}

TEST(PoolEnd, AWorkerThatAlwaysDiesBeforeItsFirstJobIsGivenUp) {
  const Signal ended;
  const auto doomed = [](Signal count) {
    queue_microtask([] { next_tick([] { throw Crash(); }); });  // after it is ready, and before it looks for a job
    return raise_at_end(count);
  };
  const Pool pool({.workers = 1}, doomed, ended);
  ended.wait(3);
  EXPECT_THROW(block_on([&] { return pool.run(twice, 1); }), Crash);
  EXPECT_LE(ended.count(), 4);
}

LOOP_TEST(PoolEnd, AnInitThatThrowsOnceCostsNoJob) {
  const auto flaky = [](Signal count) {
    count.raise();
    if (count.count() == 1) throw Crash();
  };
  const Pool pool({.workers = 1}, flaky, Signal());
  co_await expect_value(pool.run(twice, 1), 2);
}

Promise<int> slowly(int number) {
  co_await sleep_for(1ms);
  co_return number;
}

std::vector<Promise<int>> slow_jobs(const Pool& pool, int count) {
  std::vector<Promise<int>> jobs;
  jobs.reserve(count);
  for (int number = 0; number < count; ++number) jobs.push_back(pool.run(slowly, number));
  return jobs;
}

LOOP_TEST(PoolEnd, CloseFinishesWhatWasSubmittedAndEndsTheWorkers) {
  const Signal ended;
  const Pool pool({.workers = 1, .max_jobs_per_worker = 4}, raise_at_end, ended);
  bool finished = false;
  expect_value(all(slow_jobs(pool, 20)), first_numbers(20)).then([&] { finished = true; });
  const auto closing = pool.close();
  co_await expect_rejection(pool.run(twice, 1), errc::closed);
  co_await closing;
  EXPECT_TRUE(finished);
  EXPECT_EQ(ended.count(), 1);
  co_await pool.close();
  co_await expect_rejection(pool.map(first_numbers(1), twice), errc::closed);
}

LOOP_TEST(PoolEnd, CloseWaitsForOtherLoopsJobs) {
  const Pool pool = pool_of(1);
  const auto submit = [](IntPort& parent, Pool shared) {
    const auto jobs = all(slow_jobs(shared, 100));
    parent.post(0);
    return expect_value(jobs, first_numbers(100));
  };
  const auto caller = start_worker<int, int>(submit, pool);
  co_await caller.receive();
  co_await pool.close();
  co_await expect_value(caller.exited(), 0);
}

LOOP_TEST(PoolEnd, AJobCannotWaitForItsOwnPoolToClose) {
  const Pool pool = pool_of(1);
  co_await expect_rejection(pool.run([](Pool own) { return own.close(); }, pool),
                            std::errc::resource_deadlock_would_occur);
}

TEST(PoolEnd, DroppingThePoolFinishesItsJobsAndThenEndsTheWorkers) {
  const Signal ended;
  block_on([&] {
    const Pool pool({.workers = 1}, raise_at_end, ended);
    return expect_value(all(slow_jobs(pool, 20)), first_numbers(20));
  });
  EXPECT_EQ(ended.count(), 1);
}

TEST(PoolEnd, ACallerThatExitsTakesItsQueuedJobsAlongAndLeavesThePoolWorking) {
  const Pool pool = pool_of(1);
  const Signal started;
  const Signal release;
  block_on([&] {
    for (int job = 0; job < 10; ++job) pool.run(hold_worker, started, release);
    started.wait();
    exit_loop(0);
  });
  EXPECT_EQ(pool.queued(), 0U);
  release.raise();
  EXPECT_EQ(block_on([&] { return pool.run(twice, 1); }), 2);
  EXPECT_EQ(started.count(), 1);
}

TEST(PoolEnd, ACallerThatExitsEndsItsOwnPoolWithoutWaitingForSuspendedJobs) {
  const Signal started;
  const Signal ended;
  block_on([&] {
    Pool({.workers = 1}, raise_at_end, ended).run(wait_for_ever, started);
    started.wait();
    exit_loop(0);
  });
  EXPECT_EQ(ended.count(), 1);
}

LOOP_TEST(PoolEnd, JobsFailWhenWorkersGiveUpOneAfterAnother) {
  const Signal attempts;
  const Signal go;
  // Each waits for one more job, so no two workers give up between two jobs.
  const auto fail_in_turn = [](Signal attempt, Signal may_fail) {
    static std::atomic<int> tickets = 0;
    const int ticket = ++tickets;
    attempt.raise();
    may_fail.wait(ticket);
    throw Crash();
  };
  const Pool pool({.workers = 2}, fail_in_turn, attempts, go);
  std::exception_ptr failure;
  std::vector<Promise<void>> jobs;
  for (int failed = 0; !failure; co_await sleep_for(1ms)) {
    jobs.push_back(pool.run(twice, 1).catch_error([&](std::exception_ptr cause) { failure = std::move(cause); }));
    if (attempts.count() == failed + 2) {
      go.raise();
      ++failed;
    }
  }
  EXPECT_TRUE(is_crash(failure));
  for (int left = 100; left != 0; --left) go.raise();
  co_await all(std::move(jobs));
}

TEST(PoolEnd, ALoopOutlastsTheWorkersOfAPoolWhoseJobsForked) {
  for (int round = 0; round != 10; ++round) {
    const Signal ended;
    block_on([&]() -> Promise<void> {
      const Pool pool({.workers = 2}, raise_at_end, ended);
      const auto fork = [](Pool own) { return own.run(twice, 1); };
      co_await all(pool.run({.key = 0}, fork, pool), pool.run({.key = 1}, fork, pool));
    });
    ASSERT_EQ(ended.count(), 2);
  }
}

}  // namespace
}  // namespace rondo::testing
