// The pool's hand-off: the shipped ClaimQueue and IdleWorkers.
//
// A long job keeps its worker for good, and a scenario has as many of them as it has workers that can serve. So a
// job that waits while a worker is free shows as a worker that sleeps for ever.
#include <algorithm>
#include <deque>
#include <rondo/detail/claim_queue.hpp>
#include <rondo/detail/idle_workers.hpp>
#include <span>

#include "expectations.hpp"
#include "parts.hpp"

namespace rondo::model {
namespace {

constexpr const char* lost_job = "a job did not run exactly once";

struct Job {
  void run() {
    arguments.use();
    ++runs;
  }
  bool is_long = true;
  int runs = 0;
  PlainData arguments;
};

struct Caller {
  explicit Caller(std::size_t job_count) : jobs(job_count) {}

  void push(Job& job) {
    job.arguments.use();
    queue.push(&job);
  }
  void require_each_job_ran_once() const {
    require(std::ranges::all_of(jobs, [](const Job& job) { return job.runs == 1; }), lost_job);
  }

  detail::ClaimQueue<Job> queue{2};
  std::vector<Job> jobs;
  detail::AdaptiveFence fence;
};

enum class Start : std::uint8_t {
  looking,
  searching,
  parked,
  parked_with_suspended_job,
  resumed_job_for_good,  // in its seat, but never to be woken
  parked_and_dying,      // its loop ends when it is woken
};

struct Workload {
  std::vector<Start> workers;
  std::vector<std::size_t> jobs_by_caller;
  bool first_job_is_short = false;
  Fencing fencing = Fencing::on;
  bool passes_the_search_on = true;
};

// Mirrors JobServer in workers/src/pool_worker.cpp, and Source::park().
class Server {
 public:
  Server(const Workload& workload, std::size_t index, detail::IdleWorkers& idle_workers, std::deque<Caller>& callers)
      : workload_(workload), start_(workload.workers[index]), callers_(callers), member_(idle_workers, index) {
    member_.set_searching(start_ == Start::searching);
    if (starts_parked()) park();
  }

  void run() {
    if (start_ == Start::resumed_job_for_good) return;
    if (starts_parked()) loop_->event.wait();
    if (start_ == Start::parked_and_dying) return pass_the_search_on();
    do {
      while (!has_jobs()) {
        park();
        if (has_jobs()) break;
        loop_->event.wait();
      }
    } while (deliver());
  }

 private:
  [[nodiscard]] bool starts_parked() const { return start_ != Start::looking && start_ != Start::searching; }
  [[nodiscard]] bool may_get_busy() const {
    return start_ == Start::parked_with_suspended_job || start_ == Start::resumed_job_for_good;
  }
  [[nodiscard]] bool has_jobs() const {
    return std::ranges::any_of(callers_, [](const Caller& caller) { return caller.queue.size() != 0; });
  }
  void park() {
    member_.set_may_get_busy(may_get_busy());
    member_.park(*loop_, [this] {
      return std::ranges::any_of(callers_, [](const Caller& caller) { return caller.fence.is_skipping(); });
    });
  }
  void pass_the_search_on() {
    member_.pass_the_search_on([this] { return workload_.passes_the_search_on && has_jobs(); });
  }

  // False once it has begun a long job.
  bool deliver() {
    for (Caller& caller : callers_) {
      const std::uint64_t end = caller.queue.look();
      while (Job* job = caller.queue.claim(end)) {
        if (member_.is_counted_on()) pass_the_search_on();
        job->run();
        if (job->is_long) return false;
      }
    }
    member_.set_searching(!may_get_busy());
    return true;
  }

  const Workload& workload_;
  Start start_;
  std::deque<Caller>& callers_;
  detail::IdleWorkers::Member member_;
  detail::Ref<SleepingLoop> loop_ = detail::make_ref<SleepingLoop>();
};

Scenario serving(Workload workload) {
  return [workload] {
    detail::IdleWorkers idle_workers(workload.workers.size());
    std::deque<Caller> callers;
    std::deque<Server> servers;
    std::vector<std::function<void()>> threads;
    for (const std::size_t job_count : workload.jobs_by_caller) {
      Caller& caller = callers.emplace_back(job_count);
      caller.jobs.front().is_long = !workload.first_job_is_short;
      warm_up(workload.fencing, [&] { caller.fence.separate(); });
      threads.emplace_back([&] {
        for (Job& job : caller.jobs) {
          caller.push(job);
          idle_workers.announce_job(caller.fence);
        }
      });
    }
    for (std::size_t index = 0; index < workload.workers.size(); ++index) {
      threads.emplace_back([&server = servers.emplace_back(workload, index, idle_workers, callers)] { server.run(); });
    }
    run_threads(threads);
    for (const Caller& caller : callers) caller.require_each_job_ran_once();
  };
}

// Four jobs go through a table of two, which wraps round or grows while two readers claim.
void claiming() {
  Caller caller(4);
  const auto claim_one = [&] {
    Job* job = caller.queue.claim(caller.queue.look());
    if (job != nullptr) job->run();
    return job != nullptr;
  };
  const auto push_all = [&] {
    for (Job& job : caller.jobs) caller.push(job);
  };
  const auto claim_two = [&] {
    if (claim_one()) claim_one();
  };
  run_threads({push_all, claim_one, claim_two});
  while (claim_one()) {
  }
  caller.require_each_job_ran_once();
}

// The writer takes its jobs back, and pushes more, while two readers steal.
void stealing() {
  Caller caller(3);
  const auto run = [](Job* job) {
    if (job != nullptr) job->run();
    return job != nullptr;
  };
  const auto fork_and_take_back = [&] {
    caller.push(caller.jobs[0]);
    caller.push(caller.jobs[1]);
    run(caller.queue.take_back());
    caller.push(caller.jobs[2]);
    while (run(caller.queue.take_back())) {
    }
  };
  const auto steal_one = [&] { run(caller.queue.steal()); };
  run_threads({fork_and_take_back, steal_one, steal_one});
  caller.require_each_job_ran_once();
}

// A keyed job's publication, against its one worker's parking.
void waking_one_worker() {
  detail::IdleWorkers idle_workers(2);
  detail::Atomic<bool> has_job{false};
  const auto loop = detail::make_ref<SleepingLoop>();
  const auto submit = [&] {
    has_job.store(true);
    idle_workers.announce_job_for(1);
  };
  const auto serve = [&] {
    detail::IdleWorkers::Member member(idle_workers, 1);
    while (!has_job.load()) {
      member.park(*loop, [] { return false; });
      if (!has_job.load()) loop->event.wait();
    }
  };
  run_threads({submit, serve});
}

using enum Start;

const Scenario one_worker = serving({.workers = {looking}, .jobs_by_caller = {2}, .first_job_is_short = true});
const Scenario one_worker_skipping =
    serving({.workers = {looking}, .jobs_by_caller = {2}, .first_job_is_short = true, .fencing = Fencing::skipped});
const Scenario about_to_park = serving({.workers = {looking, searching}, .jobs_by_caller = {2}});
const Scenario searcher_skipping =
    serving({.workers = {searching, parked}, .jobs_by_caller = {2}, .fencing = Fencing::skipped});

TEST(PoolClaims, EachJobIsClaimedOnceWhileTheTableWrapsAndGrows) { expect_correct({.preemptions = 2}, claiming); }

TEST(PoolClaims, EachForkIsTakenBackOrStolenOnce) {
  expect_correct({.preemptions = 2}, stealing);
  expect_failure(data_race, without(Kind::memory_orders, "claim_queue.hpp", "take_back"), stealing);
}

TEST(PoolHandOff, OfAKeyedJob) { expect_correct({.preemptions = 3}, waking_one_worker); }
TEST(PoolHandOff, ToOneWorker) { expect_correct({.preemptions = 3}, one_worker); }
TEST(PoolHandOff, ToOneWorkerWhileFencesAreSkipped) { expect_correct({.preemptions = 3}, one_worker_skipping); }
TEST(PoolHandOff, ToTwoWorkersThatAreAboutToPark) { expect_correct({.preemptions = 2}, about_to_park); }
TEST(PoolHandOff, ThroughASearcherWhileFencesAreSkipped) { expect_correct({.preemptions = 2}, searcher_skipping); }
TEST(PoolHandOff, AfterAShortJobAndAcrossTheSwitchToSkipping) {
  expect_correct({.preemptions = 1}, serving({.workers = {looking, parked},
                                              .jobs_by_caller = {3},
                                              .first_job_is_short = true,
                                              .fencing = Fencing::about_to_stop}));
}
TEST(PoolHandOff, AlongThreeWorkers) {
  expect_correct({.preemptions = 1}, serving({.workers = {searching, parked, parked}, .jobs_by_caller = {3}}));
}
TEST(PoolHandOff, FromTwoCallers) {
  expect_correct({.preemptions = 1}, serving({.workers = {searching, parked}, .jobs_by_caller = {1, 1}}));
}
TEST(PoolHandOff, PastAWorkerWhoseSuspendedJobHasResumed) {
  for (const Start other : {looking, parked, parked_with_suspended_job}) {
    expect_correct({.preemptions = 4}, serving({.workers = {resumed_job_for_good, other}, .jobs_by_caller = {1}}));
  }
}
TEST(PoolHandOff, PastAWorkerThatDies) {
  expect_correct({}, serving({.workers = {parked_and_dying, parked}, .jobs_by_caller = {1}}));
}

TEST(PoolHandOff, FailsIfASearcherDoesNotPassTheSearchOn) {
  expect_failure(lost_wake_up, {.preemptions = 2},
                 serving({.workers = {searching, parked}, .jobs_by_caller = {2}, .passes_the_search_on = false}));
}

TEST(PoolFences, TheCallersAndTheProcessFenceAreNeededEvenOnX86) {
  for (const Hardware hardware : {Hardware::any, Hardware::x86}) {
    expect_failure(lost_wake_up, without(Kind::full_fence, "doorbell.hpp", "separate", hardware), one_worker);
    expect_failure(lost_wake_up, without(Kind::compiler_fence, "doorbell.hpp", "separate", hardware),
                   one_worker_skipping);
    expect_failure(lost_wake_up, without(Kind::process_fence, "idle_workers.hpp", "park", hardware),
                   one_worker_skipping);
    expect_failure(lost_wake_up, without(Kind::full_fence, "idle_workers.hpp", "wake_unless_searching", hardware),
                   searcher_skipping);
  }
}

TEST(PoolFences, TheOneBeforePassingTheSearchOnIsNeededExceptOnX86) {
  expect_failure(lost_wake_up, without(Kind::full_fence, "idle_workers.hpp", "pass_the_search_on"), about_to_park);
  expect_correct(without(Kind::full_fence, "idle_workers.hpp", "pass_the_search_on", Hardware::x86), about_to_park);
}

TEST(PoolFences, TheReleaseOfAJobIsNeeded) {
  expect_failure(lost_job, without(Kind::memory_orders, "claim_queue.hpp", "push"), claiming);
}

}  // namespace
}  // namespace rondo::model
