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
      : Source(Nature::wait), pool_(pool), index_(index), member_(pool.idle_workers, index), ran_a_job_(ran_a_job) {}

  [[nodiscard]] std::string_view kind() const noexcept override { return "pool worker"; }

 private:
  // For a job that counts as suspended.
  struct Reply {
    static std::exception_ptr unfinished() noexcept {
      return cut_short(errc::worker_exited, "Pool::run: the worker ended before the job had finished");
    }

    void operator()(std::unique_ptr<RemoteCall> job) const noexcept {
      server->send_home(*caller, std::move(job), started);
      server->count_suspended(-1);
    }

    Ref<JobServer> server;
    std::shared_ptr<Caller> caller;
    time_point started;
  };

  CallGuard<Reply> guard(const std::shared_ptr<Caller>& caller, std::unique_ptr<RemoteCall> job, time_point started) {
    count_suspended(1);
    return {std::move(job), {Ref(*this), caller, started}};
  }

  [[nodiscard]] bool has_room() const noexcept { return suspended_ < pool_.options.max_jobs_per_worker; }

  [[nodiscard]] bool may_get_busy() const noexcept { return suspended_ != 0 || loop_has_other_work(); }

  void count_suspended(int change) noexcept {
    suspended_ += static_cast<std::size_t>(change);
    activate();
  }

  void refresh_cursors() noexcept {
    const std::uint64_t version = pool_.callers_version();
    if (version == callers_version_) return;
    callers_version_ = version;
    pool_.refresh_cursors(index_);
  }

  bool has_jobs() noexcept {
    refresh_cursors();
    return std::ranges::any_of(cursors_, [](const CallerCursor& cursor) { return cursor.caller->jobs.size() != 0; });
  }

  void pass_the_search_on() noexcept {
    member_.pass_the_search_on([this] { return has_jobs(); });
  }

  bool is_ready() noexcept override { return has_room() && has_jobs(); }

  void deliver(LoopCore& loop) noexcept override {
    for (CallerCursor& cursor : cursors_) cursor.end_of_batch = cursor.caller->jobs.look();
    const std::size_t suspended_before = suspended_;
    std::size_t ran = 0;
    // It stops at a job that suspends, so that such jobs spread over the workers.
    for (std::size_t empty = 0; empty < cursors_.size() && suspended_ <= suspended_before;) {
      if (loop.is_ending() || !loop.slice.allows_step()) return;
      if (++next_cursor_ >= cursors_.size()) next_cursor_ = 0;
      const CallerCursor& cursor = cursors_[next_cursor_];
      std::unique_ptr<RemoteCall> job(cursor.caller->jobs.claim(cursor.end_of_batch));
      if (!job) {
        ++empty;
        continue;
      }
      empty = 0;
      ++ran;
      ran_a_job_ = true;
      if (member_.is_counted_on()) [[unlikely]] {
        const std::shared_ptr<Caller> caller = cursor.caller;  // the list of cursors may change
        pass_the_search_on();
        run(loop, caller, std::move(job));
      } else {
        run(loop, cursor.caller, std::move(job));
      }
    }
    let_work_gather(ran);
    member_.set_searching(!may_get_busy() && pool_.workers() > 1);
  }

  void run(LoopCore& loop, const std::shared_ptr<Caller>& caller, std::unique_ptr<RemoteCall> job) noexcept {
    if (!job->claim()) {
      caller->withdrawn.fetch_sub(1);
      return send_home(*caller, std::move(job), untimed);
    }
    const time_point started = job->submitted_at == untimed ? untimed : std::chrono::steady_clock::now();
    loop.dispatch({}, [&] {
      if (job->may_suspend()) return guard(caller, std::move(job), started).run_to_end();
      job->run();
      send_home(*caller, std::move(job), started);
    });
    if (job) [[unlikely]] {
      guard(caller, std::move(job), started);
    }
  }

  void send_home(Caller& caller, std::unique_ptr<RemoteCall> job, time_point started) const noexcept {
    if (started != untimed) [[unlikely]] {
      observation.observer->on_job_end(pool_, started - job->submitted_at, std::chrono::steady_clock::now() - started);
    }
    trace_sent(job->homeward());
    auto& results = caller.results[index_];
    try {
      results.reserve();
    } catch (const std::bad_alloc&) {
      return caller.review->carry(std::move(job));
    }
    results.push(std::move(job));
    results.prefetch_slots();
    results.data_bell().ring();
  }

  void arm(Sleeper& sleeper) noexcept override {
    if (!has_room()) return;  // the job that finishes first activates it
    member_.set_may_get_busy(may_get_busy());
    member_.park(sleeper, [this] {
      refresh_cursors();
      return std::ranges::any_of(cursors_,
                                 [](const CallerCursor& cursor) { return cursor.caller->fence.is_skipping(); });
    });
  }

  void on_loop_end() noexcept override { pass_the_search_on(); }

  PoolCore& pool_;
  std::size_t index_;
  IdleWorkers::Member member_;
  bool& ran_a_job_;
  std::vector<CallerCursor>& cursors_ = pool_.cursors_of(index_);
  std::uint64_t callers_version_ = 0;
  std::size_t next_cursor_ = 0;
  std::size_t suspended_ = 0;
};

// One life of a worker. One that dies at once, with no job to blame, has failed to start just as if init had thrown.
class Attempt {
 public:
  // Empty once the workers are to end.
  std::optional<LoopOutcome> run(PoolCore& pool, std::size_t index) noexcept try {
    const std::shared_ptr<LoopLink> link = pool.new_worker_link(index);
    if (!link) return std::nullopt;
    LoopOptions options = pool.options.loop;
    options.name = name = pool.options.name + " " + std::to_string(index);
    LoopOutcome outcome = run_loop(link, std::move(options), [&] { start_serving(pool, index); });
    pool.cursors_of(index).clear();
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

void run_pool_worker(PoolCore& pool, std::size_t index) {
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
