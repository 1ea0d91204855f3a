// What a pool's callers and workers share.
//
// Jobs wait in their caller's queue, or in the lanes if they have a priority or a key. No job waits while a worker
// that may run it is free: see idle_workers.hpp. The mutex guards the callers and the pool's rare changes of state.
//
// Workers look only at the callers that are listed. One is listed before its first job, and stays so until it goes
// idle with all its jobs back.
//
// The bound: each caller may submit up to its `limit` without asking. At that limit it counts all the queues and shares
// out the room that is left. Callers that race with a sharing can each get one job past the bound. The pool's own
// workers have a bound of their own, since a job that is running must be able to finish.
//
// Closing: no caller is added, each client leaves once its jobs have come back, and the last one ends the workers.
#pragma once

#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <mutex>
#include <rondo/detail/idle_workers.hpp>
#include <rondo/detail/thread.hpp>
#include <rondo/pool.hpp>
#include <vector>

#include "job_lanes.hpp"

namespace rondo::detail {

// How far past max_queue a pool's own worker may submit.
inline constexpr std::size_t most_queued_forks = std::size_t{1} << 20U;

// A listed caller as one worker sees it.
struct alignas(cache_line) CallerCursor {
  std::shared_ptr<Caller> caller;
  std::uint64_t end_of_batch = 0;
};

class PoolCore final : public PoolView {
 public:
  // With its threads running. They share it.
  static std::shared_ptr<PoolCore> start(PoolOptions chosen, WorkerInit worker_init);

  PoolCore(PoolOptions chosen, WorkerInit worker_init);
  ~PoolCore();

  [[nodiscard]] std::string_view name() const noexcept override { return options.name; }
  [[nodiscard]] std::size_t workers() const noexcept override { return options.workers; }
  [[nodiscard]] std::size_t queued() override;

  // In a forked child it has no threads, and its mutexes may be held for ever.
  [[nodiscard]] bool is_inherited() const noexcept { return generation_ != fork_generation(); }

  // Callers.

  // False if the pool is closed. Until its workers end, it still takes a caller that `continues` a running job.
  bool add_caller(Caller& caller, bool continues);
  void remove_caller(Caller& caller) noexcept;
  void unlist(Caller& caller) noexcept;
  // The slow way in: when the caller is at its limit, or the pool is not running as usual.
  PoolClient::Admission admit(const std::shared_ptr<Caller>& caller, bool continues);
  // Why no worker will run a job, or null.
  std::exception_ptr failure();
  // Has the workers that could not start try again, after their pause.
  void ask_for_retry() noexcept;

  [[nodiscard]] bool is_troubled() const noexcept { return troubled_.load(); }
  [[nodiscard]] bool is_closing() const noexcept { return closing_.load(); }

  void close() noexcept;
  // Runs `notice` on the last worker's thread as it ends, or at once.
  void when_ended(Task notice);
  // After their current callbacks. Jobs that have not finished by then reject.
  void end_workers() noexcept { end_workers(std::unique_lock(mutex_)); }
  // Blocks until all its threads but the calling one have ended.
  void join() noexcept;

  // Workers.

  // Null once the workers are to end.
  std::shared_ptr<LoopLink> new_worker_link(std::size_t index);
  void report_start(std::size_t index) noexcept;
  // The worker has given up starting. This returns when a job needs it again, or the workers are to end.
  void report_failure(std::size_t index, const std::exception_ptr& failure, time_point earliest_retry) noexcept;
  // It returns early once the workers are to end.
  void pause_until(time_point time) noexcept;
  void report_thread_end();

  [[nodiscard]] std::uint64_t listing_version() const noexcept { return listing_version_.load(); }
  // That worker's list of callers. Its thread alone touches it.
  std::vector<CallerCursor>& cursors_of(std::size_t index) noexcept { return slots_[index].cursors; }
  void refresh_cursors(std::size_t index) noexcept;

  const PoolOptions options;
  const WorkerInit init;
  IdleWorkers idle_workers{options.workers};
  JobLanes lanes{options.workers};
  Atomic<bool> workers_use_keys{false};  // so that a job may be waiting for one that is held back

 private:
  struct Slot {
    std::shared_ptr<LoopLink> link;  // of its latest loop
    std::vector<CallerCursor> cursors;
    // Empty. Each caller makes room here for its cursor, so a worker that has no memory still finds every job.
    std::vector<CallerCursor> room;
    bool has_given_up = false;  // and not started since, though it may be trying again
  };
  struct Backlog {
    std::size_t from_outside = 0;  // these two without the withdrawn jobs
    std::size_t forks = 0;
    std::size_t withdrawn = 0;
  };

  // Under the mutex.
  void list(const std::shared_ptr<Caller>& caller);
  void tell_clients() noexcept;
  void restart_failed_workers() noexcept;
  void end_workers(std::unique_lock<std::mutex> lock) noexcept;
  [[nodiscard]] Backlog count_queued() const noexcept;

  alignas(cache_line) Atomic<std::uint64_t> listing_version_{0};
  Atomic<bool> closing_{false};
  Atomic<bool> troubled_{false};  // closing, or a worker has given up starting
  const std::uint32_t generation_ = fork_generation();

  alignas(cache_line) std::mutex mutex_;
  std::condition_variable changed_;
  List<Caller> callers_;
  std::vector<std::shared_ptr<Caller>> listed_;
  std::vector<Slot> slots_{options.workers};
  std::vector<Thread> threads_;
  std::size_t running_threads_ = 0;
  std::vector<Task> end_notices_;
  std::exception_ptr failure_;  // while all the workers have given up
  bool has_workers_awaiting_retry_ = false;
  std::uint64_t retries_ = 0;
  time_point next_retry_;
  bool ending_ = false;
};

}  // namespace rondo::detail
