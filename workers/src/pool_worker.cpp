// A pool's worker: a loop that claims jobs, and the thread that starts a new loop when one dies.
#include <algorithm>
#include <string>

#include "pool_core.hpp"

namespace rondo::detail {
namespace {

constexpr time_point untimed;

constinit thread_local const PoolCore* own_pool = nullptr;

class JobServer final : public Source {
 public:
  JobServer(PoolCore& pool, std::size_t index, bool& ran_a_job)
      : Source(Nature::wait), pool_(pool), index_(index), member_(pool.roster, index), ran_a_job_(ran_a_job) {}

  [[nodiscard]] std::string_view kind() const noexcept override { return "pool worker"; }

 private:
  // Owns a suspended job, and sends it home when destroyed: finished, or cut short by the loop's end.
  class Escort {
   public:
    Escort(JobServer& server, std::shared_ptr<Desk> desk, std::unique_ptr<RemoteCall> job, time_point started) noexcept
        : server_(server), desk_(std::move(desk)), job_(std::move(job)), started_(started) {
      server.count_suspended(1);
    }
    Escort(Escort&&) noexcept = default;
    ~Escort() {
      if (!job_) return;
      if (!job_->has_outcome()) {
        job_->fail(cut_short(errc::worker_exited, "Pool::run: the worker ended before the job had finished"));
      }
      server_->send_home(*desk_, std::move(job_), started_);
      server_->count_suspended(-1);
    }

    [[nodiscard]] RemoteCall& call() const noexcept { return *job_; }

   private:
    Ref<JobServer> server_;
    std::shared_ptr<Desk> desk_;
    std::unique_ptr<RemoteCall> job_;
    time_point started_;
  };

  [[nodiscard]] bool has_room() const noexcept { return suspended_ < pool_.options.max_jobs_per_worker; }

  [[nodiscard]] bool may_get_busy() const noexcept { return suspended_ != 0 || loop_has_other_work(); }

  void count_suspended(int change) noexcept {
    suspended_ += static_cast<std::size_t>(change);
    activate();
  }

  void refresh_visits() noexcept {
    const std::uint64_t version = pool_.desks_version();
    if (version == desks_version_) return;
    desks_version_ = version;
    pool_.refresh_visits(index_);
  }

  bool has_jobs() noexcept {
    refresh_visits();
    return std::ranges::any_of(visits_, [](const Visit& visit) { return visit.desk->jobs.size() != 0; });
  }

  void pass_the_search_on() noexcept {
    member_.pass_the_search_on([this] { return has_jobs(); });
  }

  bool is_ready() noexcept override { return has_room() && has_jobs(); }

  void deliver(LoopCore& loop) noexcept override {
    for (Visit& visit : visits_) visit.end_of_batch = visit.desk->jobs.look();
    const std::size_t suspended_before = suspended_;
    std::size_t ran = 0;
    // It stops at a job that suspends, so that such jobs spread over the workers.
    for (std::size_t empty = 0; empty < visits_.size() && suspended_ <= suspended_before;) {
      if (loop.is_ending() || !loop.slice.allows_step()) return;
      if (++next_visit_ >= visits_.size()) next_visit_ = 0;
      const Visit& visit = visits_[next_visit_];
      std::unique_ptr<RemoteCall> job(visit.desk->jobs.claim(visit.end_of_batch));
      if (!job) {
        ++empty;
        continue;
      }
      empty = 0;
      ++ran;
      ran_a_job_ = true;
      if (member_.is_counted_on()) [[unlikely]] {
        const std::shared_ptr<Desk> desk = visit.desk;  // the list of visits may change
        pass_the_search_on();
        run(loop, desk, std::move(job));
      } else {
        run(loop, visit.desk, std::move(job));
      }
    }
    let_work_gather(ran);
    member_.set_searching(!may_get_busy() && pool_.workers() > 1);
  }

  void run(LoopCore& loop, const std::shared_ptr<Desk>& desk, std::unique_ptr<RemoteCall> job) noexcept {
    if (!job->claim()) {
      desk->withdrawn.fetch_sub(1);
      return send_home(*desk, std::move(job), untimed);
    }
    const time_point started = job->submitted_at == untimed ? untimed : std::chrono::steady_clock::now();
    loop.dispatch({}, [&] {
      if (job->may_suspend()) return run_escorted(Escort(*this, desk, std::move(job), started));
      job->run();
      send_home(*desk, std::move(job), started);
    });
    if (job) [[unlikely]] {
      const Escort never_run(*this, desk, std::move(job), started);
    }
  }

  void send_home(Desk& desk, std::unique_ptr<RemoteCall> job, time_point started) const noexcept {
    if (started != untimed) [[unlikely]] {
      observation.observer->on_job_end(pool_, started - job->submitted_at, std::chrono::steady_clock::now() - started);
    }
    trace_sent(job->homeward());
    auto& results = desk.results[index_];
    try {
      results.reserve();
    } catch (const std::bad_alloc&) {
      return desk.review->carry(std::move(job));
    }
    results.push(std::move(job));
    results.prefetch_slots();
    results.data_bell().ring();
  }

  void arm(Sleeper& sleeper) noexcept override {
    if (!has_room()) return;  // the job that finishes first activates it
    member_.set_may_get_busy(may_get_busy());
    member_.park(sleeper, [this] {
      refresh_visits();
      return std::ranges::any_of(visits_, [](const Visit& visit) { return visit.desk->fence.is_skipping(); });
    });
  }

  void on_loop_end() noexcept override { pass_the_search_on(); }

  PoolCore& pool_;
  std::size_t index_;
  Roster::Member member_;
  bool& ran_a_job_;
  std::vector<Visit>& visits_ = pool_.visits_of(index_);
  std::uint64_t desks_version_ = 0;
  std::size_t next_visit_ = 0;
  std::size_t suspended_ = 0;
};

// One life of a worker. One that dies at once, with no job to blame, has failed to start just as if init had thrown.
class Attempt {
 public:
  // Empty once the workers are to end.
  std::optional<LoopOutcome> run(PoolCore& pool, std::size_t index) noexcept try {
    const std::shared_ptr<LoopLink> link = pool.take_seat(index);
    if (!link) return std::nullopt;
    LoopOptions options = pool.options.loop;
    options.name = name = pool.options.name + " " + std::to_string(index);
    LoopOutcome outcome = run_loop(link, std::move(options), [&] { start_serving(pool, index); });
    pool.visits_of(index).clear();
    return outcome;
  } catch (...) {
    return LoopOutcome::failure_to_start(std::current_exception());
  }

  [[nodiscard]] bool succeeded() const {
    return ran_a_job_ || (ready_at_ && std::chrono::steady_clock::now() - *ready_at_ > std::chrono::seconds(1));
  }

  std::string name;

 private:
  // Runs init, then serves.
  void start_serving(PoolCore& pool, std::size_t index) {
    const auto serve = [this, &pool, index] {
      ready_at_ = std::chrono::steady_clock::now();
      const auto server = make_ref<JobServer>(pool, index, ran_a_job_);
      server->open({});
      server->activate();
    };
    if (!pool.init) return serve();
    pool.init().then(serve, [](std::exception_ptr failure) { fail_loop(std::move(failure)); }, Site());
  }

  std::optional<time_point> ready_at_;
  bool ran_a_job_ = false;
};

}  // namespace

const PoolCore* pool_of_this_thread() noexcept { return own_pool; }

void occupy_seat(PoolCore& pool, std::size_t index) {
  constexpr int most_attempts = 3;
  own_pool = &pool;
  int failed_starts = 0;
  while (true) {
    Attempt attempt;
    const std::optional<LoopOutcome> outcome = attempt.run(pool, index);
    if (!outcome) break;
    if (attempt.succeeded()) {
      failed_starts = 0;
      print_failure(*outcome, attempt.name);
    } else if (!outcome->started || is_bad_alloc(outcome->failure)) {
      pool.report_failure(outcome->failure, true);
    } else if (++failed_starts == most_attempts) {
      print_failure(*outcome, attempt.name);
      pool.report_failure(
          outcome->failure ? outcome->failure
                           : make_failure(errc::worker_exited, "Pool: a worker's loop ended before it had run a job"),
          false);
      break;
    }
  }
  pool.report_thread_end();
}

}  // namespace rondo::detail
