// Which of a pool's workers are parked or searching, so that no job waits while a worker is free.
//
//  - A worker that stops looking parks in its slot, then looks once more; a caller publishes, then looks for a parked
//    worker. doorbell.hpp explains the fences.
//  - A caller wakes nobody while a worker is searching, that is, looking for jobs with nothing else to do. In return, a
//    worker that stops searching or leaves its slot to run a job wakes another if more jobs are waiting.
#pragma once

#include <cstddef>
#include <rondo/detail/atomic.hpp>
#include <rondo/detail/doorbell.hpp>
#include <rondo/detail/pinned.hpp>
#include <utility>
#include <vector>

namespace rondo::detail {

class IdleWorkers : Pinned {
  struct alignas(cache_line) Slot {
    SleeperSlot parked;
    Atomic<bool> may_get_busy{false};  // with a suspended job, a timer or the like, which may run for long
  };

 public:
  explicit IdleWorkers(std::size_t workers) : slots_(workers) {}

  // A caller, after publishing a job.
  void announce_job(AdaptiveFence& fence) noexcept {
    fence.separate();
    if (parked_.load() != 0) wake_unless_searching(fence);
  }

  // A caller, after publishing with a seq_cst store a job that only that worker may run.
  void announce_job_for(std::size_t index) noexcept { wake(slots_[index]); }

  // One worker's side. Only its own thread touches it.
  class Member {
   public:
    Member(IdleWorkers& idle_workers, std::size_t index) noexcept
        : idle_workers_(idle_workers), slot_(idle_workers.slots_[index]) {}

    void set_may_get_busy(bool may) noexcept { slot_.may_get_busy.store(may); }

    void set_searching(bool searching) noexcept {
      if (std::exchange(searching_, searching) == searching) return;
      searching ? idle_workers_.searching_.fetch_add(1) : idle_workers_.searching_.fetch_sub(1);
    }

    // If so, it must pass the search on before it runs a job.
    [[nodiscard]] bool is_counted_on() const noexcept { return searching_ || parked_; }

    void pass_the_search_on(auto has_jobs) noexcept {
      set_searching(false);
      if (std::exchange(parked_, false) && slot_.parked.take()) idle_workers_.parked_.fetch_sub(1);
      if (idle_workers_.parked_.load() == 0 || !has_jobs()) return;
      full_fence();  // pairs with park(): the slots are looked at with relaxed loads
      idle_workers_.wake_a_free_worker();
    }

    // Afterwards it must look for jobs once more, with seq_cst loads: those keep their order here without a fence.
    void park(Sleeper& sleeper, auto a_caller_is_skipping) noexcept {
      set_searching(false);
      parked_ = true;
      idle_workers_.parked_.fetch_add(1);
      if (!slot_.parked.put(sleeper)) idle_workers_.parked_.fetch_sub(1);
      if (a_caller_is_skipping()) process_fence();
    }

   private:
    IdleWorkers& idle_workers_;
    Slot& slot_;
    bool searching_ = false;
    bool parked_ = false;  // since it last ran a job
  };

 private:
  [[gnu::noinline]] void wake_unless_searching(AdaptiveFence& fence) noexcept {
    full_fence();  // pairs with the worker that stops searching and then looks at the queues
    if (searching_.load() != 0) return;
    fence.cool_down();
    wake_a_free_worker();
  }

  bool wake(Slot& slot) noexcept {
    const Ref<Sleeper> sleeper = slot.parked.take();
    if (!sleeper) return false;
    parked_.fetch_sub(1);
    sleeper->wake();
    return true;
  }

  void wake_a_free_worker() noexcept {
    for (const bool only_free : {true, false}) {
      for (Slot& slot : slots_) {
        if (!slot.parked.occupied() || (only_free && slot.may_get_busy.load())) continue;
        if (wake(slot) && only_free) return;  // otherwise all of them, since any may be busy
      }
    }
  }

  std::vector<Slot> slots_;
  alignas(cache_line) Atomic<std::size_t> parked_{0};  // never less than the slots that are occupied
  alignas(cache_line) Atomic<std::size_t> searching_{0};
};

}  // namespace rondo::detail
