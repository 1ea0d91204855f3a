#include "pool_worker.hpp"

#include <algorithm>
#include <rondo/detail/observer.hpp>
#include <string>

#include "job_server.hpp"

namespace rondo::detail {
namespace {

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
    if (observation.observer != nullptr) observation.observer->on_pool_worker_start();
    const auto serve = [this, &pool, index] {
      ready_at_ = std::chrono::steady_clock::now();
      pool.report_start(index);
      make_ref<JobServer>(pool, index, ran_a_job_)->start();
    };
    if (!pool.init) return serve();
    pool.init().then(serve, [](std::exception_ptr failure) { fail_loop(std::move(failure)); }, Site());
  }

  std::optional<time_point> ready_at_;
  bool ran_a_job_ = false;
};

}  // namespace

void run_pool_worker(PoolCore& pool, std::size_t index) {
  constexpr int first_attempts = 3;
  constexpr std::chrono::milliseconds first_pause{5};
  constexpr std::chrono::milliseconds longest_pause{2000};

  this_pool_thread.pool = &pool;
  int failed_starts = 0;
  auto pause = first_pause;
  while (true) {
    Attempt attempt;
    const std::optional<LoopOutcome> outcome = attempt.run(pool, index);
    if (!outcome) break;
    if (attempt.succeeded()) {
      failed_starts = 0;
      pause = first_pause;
      print_failure(*outcome, attempt.name);
      continue;
    }
    const time_point retry = std::chrono::steady_clock::now() + pause;
    pause = std::min(4 * pause, longest_pause);
    const bool lacks_resources = !outcome->started || is_bad_alloc(outcome->failure);
    if (!lacks_resources && ++failed_starts == first_attempts) print_failure(*outcome, attempt.name);
    if (lacks_resources || failed_starts >= first_attempts) {
      pool.report_failure(
          index,
          outcome->failure ? outcome->failure
                           : make_failure(errc::worker_exited, "Pool: a worker's loop ended before it had run a job"),
          retry);
    }
    pool.pause_until(retry);
  }
  pool.report_thread_end();
}

}  // namespace rondo::detail
