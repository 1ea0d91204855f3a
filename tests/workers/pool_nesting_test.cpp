// Jobs that wait for jobs.
#include <atomic>

#include "helpers.hpp"

namespace rondo::testing {
namespace {

// Counts the jobs that have started and not finished.
struct Unfinished {
  static inline std::atomic<int> now = 0;
  static inline std::atomic<int> most = 0;

  Unfinished() {
    const int count = ++now;
    for (int seen = most; seen < count && !most.compare_exchange_weak(seen, count);) {
    }
  }
  ~Unfinished() { --now; }
};

Promise<int> count_leaves(Pool pool, int leaves, Priority priority, bool leaves_sleep) {
  const Unfinished unfinished;
  if (leaves == 1) {
    if (leaves_sleep) co_await sleep_for(1ms);
    co_return 1;
  }
  const auto fork = [&](int share) {
    return pool.run({.priority = priority}, count_leaves, pool, share, priority, leaves_sleep);
  };
  const auto [left, right] = co_await all(fork(leaves / 2), fork(leaves - (leaves / 2)));
  co_return left + right;
}

LOOP_TEST(PoolNesting, ForkJoinNeedsMemoryForItsDepthAndNotItsLeaves) {
  // With several workers, the count depends on how long the system pauses one that holds a fork.
  const Pool one({.workers = 1, .max_queue = 1, .max_jobs_per_worker = 1});
  const Pool several({.workers = 3, .max_queue = 1, .max_jobs_per_worker = 1});
  for (const Priority priority : {Priority::normal, Priority::low}) {
    for (const bool leaves_sleep : {false, true}) {
      Unfinished::most = 0;
      co_await expect_value(one.run(count_leaves, one, 10'000, priority, leaves_sleep), 10'000);
      // The results of low forks come back through a queue, whose length depends on timing.
      if (priority == Priority::normal) {
        EXPECT_LT(Unfinished::most, 2000);
      }
      co_await expect_value(several.run(count_leaves, several, 2000, priority, leaves_sleep), 2000);
    }
  }
}

Promise<int> descend(Pool pool, int depth) {
  if (depth == 0) co_return 0;
  co_return 1 + co_await pool.run(descend, pool, depth - 1);
}

LOOP_TEST(PoolNesting, GoesToAnyDepth) {
  const Pool pool = pool_of(1);
  co_await expect_value(pool.run(descend, pool, 20'000), 20'000);
}

LOOP_TEST(PoolNesting, AnIdleWorkerStealsAFork) {
  const Pool pool = pool_of(2);
  const auto meet = [](Signal both) {
    both.raise();
    both.wait(2);
  };
  const auto fork_two = [](Pool own, Signal both, decltype(meet) child) {
    return all(own.run(child, both), own.run(child, both));
  };
  for (int round = 0; round < 200; ++round) co_await pool.run(fork_two, pool, Signal(), meet);
}

// Always has a fork queued, until it is told to stop.
Promise<void> fork_until(Pool pool, Signal forking, Signal stop) {
  Promise<void> next = pool.run([] {});
  for (forking.raise(); stop.count() == 0;) co_await std::exchange(next, pool.run([] {}));
  co_await next;
}

LOOP_TEST(PoolNesting, EndlessForksStarveNoOtherJob) {
  const Pool pool = pool_of(1);
  const Signal forking;
  const Signal stop;
  const auto endless = pool.run(fork_until, pool, forking, stop);
  forking.wait();
  for (int job = 0; job < 20; ++job) co_await expect_value(pool.run(twice, job), 2 * job);
  stop.raise();
  co_await endless;
}

LOOP_TEST(PoolNesting, AJobStillForksWhileThePoolCloses) {
  const Pool pool = pool_of(2);
  const Signal started;
  const Signal closing;
  const auto fork_late = [](Pool own, Signal has_started, Signal is_closing) {
    hold_worker(has_started, is_closing);
    return count_leaves(own, 100, Priority::normal, true);
  };
  const auto job = pool.run(fork_late, pool, started, closing);
  started.wait();
  const auto closed = pool.close();
  closing.raise();
  co_await expect_value(job, 100);
  co_await closed;
}

// Enough jobs to fill the worker, each of which waits for one more by way of `route`.
Promise<void> expect_all_to_finish(std::size_t limit, Promise<int> (*route)(Pool, Pool, LoopHandle)) {
  const Pool pool({.workers = 1, .max_jobs_per_worker = limit});
  const Pool other = pool_of(1);
  const LoopHandle main = this_loop();
  std::vector<Promise<int>> jobs(limit == 0 ? 100 : limit);
  for (Promise<int>& job : jobs) job = pool.run(route, pool, other, main);
  co_await expect_value(all(jobs), Numbers(jobs.size(), 2));
}

Promise<int> run_twice(Pool pool) { return pool.run(twice, 1); }

LOOP_TEST(PoolNesting, WorkThatAJobWaitsForRunsByAnyRoute) {
  const auto by_a_pool = [](Pool own, Pool other, LoopHandle) { return other.run(run_twice, own); };
  const auto by_a_call = [](Pool own, Pool, LoopHandle main) { return main.call(run_twice, own); };
  const auto by_a_key = [](Pool own, Pool, LoopHandle) { return own.run({.key = 0}, twice, 1); };
  const auto by_a_worker = [](Pool own, Pool, LoopHandle) {
    const auto entry = [](IntPort& parent, Pool pool) {
      return run_twice(pool).then([&](int two) { parent.post(two); });
    };
    return start_worker<int, int>(entry, own).receive().then([](std::optional<int> two) { return two.value_or(0); });
  };
  co_await all(expect_all_to_finish(0, by_a_pool), expect_all_to_finish(0, by_a_call),
               expect_all_to_finish(0, by_a_key), expect_all_to_finish(2, by_a_pool),
               expect_all_to_finish(2, by_a_call), expect_all_to_finish(2, by_a_key),
               expect_all_to_finish(2, by_a_worker));
}

LOOP_TEST(PoolNesting, AChosenLimitHoldsForJobsThatOnlySleep) {
  const Pool pool({.workers = 1, .max_jobs_per_worker = 1, .loop = virtual_time()});
  const auto sleep_alone = []() -> Promise<void> {
    const Unfinished unfinished;
    co_await sleep_for(1min);
  };
  Unfinished::most = 0;
  co_await all(pool.run(sleep_alone), pool.run(sleep_alone), pool.run(sleep_alone));
  EXPECT_EQ(Unfinished::most, 1);
}

LOOP_TEST(PoolNesting, AChosenLimitGivesWayToAKeyedJobOfAStolenFork) {
  const Pool pool({.workers = 2, .max_jobs_per_worker = 1});
  const auto root = [](Pool own) {
    const Signal stolen;
    const auto keyed_job = [](Pool same, Signal has_started) {
      has_started.raise();
      return same.run({.key = 0}, twice, 1);
    };
    const auto fork = own.run(keyed_job, own, stolen);
    stolen.wait();
    return fork;
  };
  co_await expect_value(pool.run({.key = 0}, root, pool), 2);
}

LOOP_TEST(PoolNesting, UrgentJobsDoNotHideThatTheLimitHoldsOthersBack) {
  const Pool pool = pool_of(1);
  std::vector<IntPort> wakers;
  for (int job = 0; job != 64; ++job) {
    auto [waker, sleeper] = int_channel();
    wakers.push_back(std::move(waker));
    pool.run([](IntPort& port) { return port.receive(); }, std::move(sleeper));
  }
  bool has_run = false;
  pool.run([](const std::vector<IntPort>&) {}, std::move(wakers)).then([&] { has_run = true; });
  while (!has_run) co_await pool.run({.priority = Priority::high}, [] {});
}

}  // namespace
}  // namespace rondo::testing
