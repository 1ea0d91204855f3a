// What a pool's callers and workers share.
//
// Each calling loop has a caller: one queue of jobs, from which any worker claims one at a time, and a queue of results
// from each worker. The mutex guards only the list of callers and the pool's rare changes of state.
//
// No job waits while a worker is free: see idle_workers.hpp.
//
// The bound: each caller may push up to its `limit` without asking. At that limit it counts all the queues and shares
// out the room that is left. Callers that race with a sharing can each get one job past the bound.
//
// Closing: no caller is added, each client leaves once its jobs have come back, and the last one ends the workers.
#pragma once

#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <mutex>
#include <rondo/detail/channel_queue.hpp>
#include <rondo/detail/claim_queue.hpp>
#include <rondo/detail/doorbell.hpp>
#include <rondo/detail/idle_workers.hpp>
#include <rondo/detail/thread.hpp>
#include <rondo/pool.hpp>
#include <vector>

namespace rondo::detail {

// Asks a client to review the pool's state. It is made beforehand, so that closing a pool needs no memory.
struct ReviewNotice final : Notice {
  using Notice::Notice;
  void on_notice() override {
    if (client != nullptr) client->review();
  }
  // The way home for a job when its queue of results cannot grow.
  void carry(std::unique_ptr<RemoteCall> job) noexcept;

  PoolClient* client = nullptr;  // only the calling loop touches it
};

struct Caller {
  explicit Caller(std::size_t workers) : results(workers) {}

  ClaimQueue<RemoteCall> jobs;                                     // owns the calls that it holds
  std::vector<ChannelQueue<std::unique_ptr<RemoteCall>>> results;  // by slot
  const Ref<ReviewNotice> review = make_ref<ReviewNotice>(current_loop->link);
  alignas(cache_line) AdaptiveFence fence;
  Atomic<std::uint64_t> limit{0};
  Atomic<std::ptrdiff_t> withdrawn{0};  // jobs in the queue that were cancelled, and do not count
};

// A caller as one worker sees it.
struct alignas(cache_line) CallerCursor {
  std::shared_ptr<Caller> caller;
  std::uint64_t end_of_batch = 0;
};

class PoolCore final : public PoolView {
 public:
  PoolCore(PoolOptions chosen, WorkerInit worker_init);
  ~PoolCore();

  [[nodiscard]] std::string_view name() const noexcept override { return options.name; }
  [[nodiscard]] std::size_t workers() const noexcept override { return options.workers; }

  // Callers.

  // False if the pool is closed.
  bool add_caller(const std::shared_ptr<Caller>& caller);
  void remove_caller(const Caller& caller) noexcept;
  // The slow way in: when the caller is at its limit, or the pool is not running as usual.
  PoolClient::Admission admit(Caller& caller);
  // Why the workers cannot start, or null.
  std::exception_ptr failure();
  [[nodiscard]] std::size_t queued() override;

  [[nodiscard]] bool is_troubled() const noexcept { return troubled_.load(); }
  [[nodiscard]] bool is_closing() const noexcept { return closing_.load(); }

  void close() noexcept;
  // Runs `notice` on the last worker's thread as it ends, or at once.
  void when_ended(Task notice);
  void end_workers() noexcept { end_workers(std::unique_lock(mutex_)); }

  // Workers.

  // Null once the workers are to end.
  std::shared_ptr<LoopLink> new_worker_link(std::size_t index);
  // A worker has given up starting. If `passing`, this returns when it should try again.
  void report_failure(std::exception_ptr failure, bool passing);
  void report_thread_end();

  [[nodiscard]] std::uint64_t callers_version() const noexcept { return callers_version_.load(); }
  // That worker's list of callers. Its thread alone touches it.
  std::vector<CallerCursor>& cursors_of(std::size_t index) noexcept { return slots_[index].cursors; }
  void refresh_cursors(std::size_t index) noexcept;

  const PoolOptions options;
  const WorkerInit init;
  IdleWorkers idle_workers{options.workers};

 private:
  struct Slot {
    std::shared_ptr<LoopLink> link;  // of its latest loop
    std::vector<CallerCursor> cursors;
    // Empty. Each caller makes room here for its caller, so a worker that has no memory still finds every job.
    std::vector<CallerCursor> room;
  };

  // Under the mutex.
  void tell_clients() noexcept;
  void end_workers(std::unique_lock<std::mutex> lock) noexcept;
  [[nodiscard]] std::size_t count_queued(bool with_withdrawn) const noexcept;

  alignas(cache_line) Atomic<std::uint64_t> callers_version_{0};
  Atomic<bool> closing_{false};
  Atomic<bool> troubled_{false};  // closing, or no worker can start

  alignas(cache_line) std::mutex mutex_;
  std::condition_variable retry_;
  std::vector<std::shared_ptr<Caller>> callers_;
  std::vector<Slot> slots_{options.workers};
  std::vector<Task> end_notices_;
  std::exception_ptr failure_;
  std::size_t failed_for_now_ = 0;
  std::size_t failed_for_good_ = 0;
  std::size_t ended_threads_ = 0;
  bool ending_ = false;
};

// Owns the threads. Pool handles and clients share it; the threads themselves hold only the core.
class PoolThreads : Pinned {
 public:
  PoolThreads(PoolOptions options, WorkerInit init);
  ~PoolThreads() { end_and_join(); }

  void end_and_join() noexcept;

  const std::shared_ptr<PoolCore> core;

 private:
  std::mutex mutex_;
  std::vector<Thread> threads_;
};

// The body of a worker's thread.
void run_pool_worker(PoolCore& pool, std::size_t index);
// The pool whose worker the calling thread is, if any.
const PoolCore* pool_of_this_thread() noexcept;

}  // namespace rondo::detail
