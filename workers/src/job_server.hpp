// Takes a pool's jobs and runs them, on one worker's loop.
//
//  - It takes its own forks newest first, so recursion needs memory only for its depth, and steals others' oldest.
//  - Slices begin with roots and with forks in turn, so neither starves the other.
//  - Suspended roots and forks are limited apart. Forks are held back only while many things outside the pool are
//    awaited, as they are when the leaves sleep.
//  - The suspended jobs may be waiting for one that a limit holds back. So a limit that lets nothing through doubles.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <rondo/detail/linkage.hpp>
#include <vector>

#include "fork_stacking.hpp"
#include "pool_core.hpp"
#include "pool_worker.hpp"
#include "priority_aging.hpp"
#include "slice_turns.hpp"

namespace rondo::detail {

inline std::int64_t exact_now() noexcept { return std::chrono::steady_clock::now().time_since_epoch().count(); }

class JobServer final : public Source {
 public:
  JobServer(PoolCore& pool, std::size_t index, bool& ran_a_job);

  [[nodiscard]] std::string_view kind() const noexcept override { return "pool worker"; }

  void start();
  [[nodiscard]] bool has_job_in_progress() const noexcept { return is_in_job_ || suspended() != 0; }

  // For a running job that can pause: whether another job should have the worker now.
  [[nodiscard]] bool is_wanted_for_a_job(bool of_equal_priority) noexcept;
  // Likewise, whether the loop may have callbacks to run.
  [[nodiscard]] static bool is_wanted_by_the_loop() noexcept;

 private:
  struct Limit {
    explicit Limit(std::size_t chosen) noexcept : usual(chosen), current(chosen) {}
    [[nodiscard]] bool is_reached() const noexcept { return suspended >= current; }

    std::size_t usual;
    std::size_t current;
    std::size_t suspended = 0;
    bool has_admitted = false;  // since the stall timer was set
    int stalls = 0;             // in a row
  };
  struct Job {
    std::unique_ptr<RemoteCall> call;
    const std::shared_ptr<Caller>* caller = nullptr;  // null for this worker's own fork
    Limit* limit = nullptr;
  };
  // For a job that counts as suspended.
  struct Reply {
    static std::exception_ptr unfinished() noexcept;
    void operator()(std::unique_ptr<RemoteCall> call) const noexcept;

    Ref<JobServer> server;
    std::shared_ptr<Caller> caller;
    Limit* limit;
    time_point started;
  };

  bool is_ready() noexcept override;
  void deliver(LoopCore& loop) noexcept override;
  void arm(Sleeper& sleeper) noexcept override;
  void on_loop_end() noexcept override;

  void refresh_cursors() noexcept;
  [[nodiscard]] JobKinds in_lanes() const noexcept;
  [[nodiscard]] JobKinds in_callers_queues() const noexcept;
  [[nodiscard]] static std::size_t own_forks() noexcept;
  [[nodiscard]] JobKinds allowed() const noexcept;
  [[nodiscard]] bool has_room_for_roots() const noexcept;
  [[nodiscard]] bool has_room_for_forks() const noexcept;
  [[nodiscard]] std::size_t suspended() const noexcept { return roots_.suspended + forks_.suspended; }
  [[nodiscard]] bool may_get_busy() const noexcept { return suspended() != 0 || loop_has_other_work(); }
  void pass_the_search_on() noexcept;

  Job take_job() noexcept;
  Job take_by_priority(JobKinds laned) noexcept;
  Job take_normal(bool has_keyed) noexcept;
  Job take_root(bool has_keyed) noexcept;
  Job take_fork() noexcept;
  // Whether take_job() would begin with take_own_fork(), and nothing else needs doing first.
  [[nodiscard]] bool is_deep_in_forks() const noexcept {
    return !tries_roots_first_ && !is_aging_ && !forks_.is_reached() && !member_.is_counted_on() && in_lanes() == 0;
  }
  RONDO_ALWAYS_INLINE RemoteCall* take_own_fork() noexcept {
    if (this_pool_thread.client == nullptr) return nullptr;
    auto& own = this_pool_thread.client->caller().jobs;
    RemoteCall* call = own.take_back();
    if (call != nullptr) stacking_.note_taken(own.end());
    return call;
  }
  Job take_laned(JobKinds kinds) noexcept;

  bool run_next(LoopCore& loop) noexcept;
  void run(LoopCore& loop, std::unique_ptr<RemoteCall> call, const std::shared_ptr<Caller>* caller,
           Limit& limit) noexcept;
  bool make_spare_suspension(RemoteCall& call) noexcept;
  void send_back(Caller* caller, std::unique_ptr<RemoteCall> call, time_point started) const noexcept;

  [[nodiscard]] bool needs_stall_timer(JobKinds waiting) const noexcept;
  void set_stall_timer() noexcept;
  void on_stall_timer() noexcept;
  [[nodiscard]] bool may_be_deadlocked() const noexcept;

  PoolCore& pool_;
  const std::size_t index_;
  IdleWorkers::Member member_;
  bool& ran_a_job_;
  std::vector<CallerCursor>& cursors_ = pool_.cursors_of(index_);
  std::uint64_t listing_version_ = 0;
  std::size_t next_root_cursor_ = 0;
  std::size_t next_fork_cursor_ = 0;
  std::shared_ptr<Caller> held_caller_;  // of the job in hand, unless a cursor holds it
  std::unique_ptr<SuspendedCall<Reply>> spare_suspension_;

  Limit roots_;
  Limit forks_;
  PriorityAging aging_;
  ForkStacking stacking_;
  SliceTurns turns_;
  bool tries_roots_first_ = false;  // until they run out
  bool is_aging_ = false;
  bool is_in_job_ = false;
  bool has_stall_timer_ = false;
};

}  // namespace rondo::detail
