// The process's one thread that looks at loops: for stalls, and to sample their delay while timing is on.
//
//  - The registry's mutex guards everything here but the atomics.
//  - The thread starts with the first loop that needs it. It parks, with no timeout, once every such loop has slept
//    from one look to the next. So a loop that wakes often makes no system call for it.
//  - To park, it sets `parked_` and then reads each loop's sleep edges. A waking loop writes its edge and then reads
//    `parked_`. All four are sequentially consistent, so one side sees the other.
//  - It is joined before a fork and at exit, so neither finds it running.
#pragma once

#include <condition_variable>
#include <memory>
#include <rondo/detail/thread.hpp>
#include <rondo/perf/stalls.hpp>
#include <vector>

#include "registry.hpp"

namespace rondo::detail {

class Watchdog {
 public:
  using Duration = std::chrono::nanoseconds;
  using Lock = std::unique_lock<std::mutex>;

  // Without the mutex.

  void on_wake(const LoopRecord& loop) noexcept {
    if (!watches(loop) || !parked_.load()) return;
    const Lock lock(registry().mutex);
    attend_to(loop);
  }
  void configure(perf::StallReports reports);

  // With the mutex.

  // After a loop has started, or what it needs has changed.
  void attend_to(const LoopRecord& loop) noexcept;
  // Ends the thread until resume(). It lets go of the mutex meanwhile.
  void halt(Lock& lock) noexcept;
  void resume() noexcept;
  void resume_in_child() noexcept;

 private:
  struct FoundStall {
    perf::Stall stall;
    SampledThread thread;
    StallTracker::Look seen;
  };

  [[nodiscard]] bool detects_stalls(const LoopRecord& loop) const noexcept {
    return loop.stall_limit != Duration() && enabled_.load();
  }
  [[nodiscard]] bool watches(const LoopRecord& loop) const noexcept {
    return detects_stalls(loop) || observation.times.load();
  }
  [[nodiscard]] Duration period_for(const LoopRecord& loop) const noexcept;

  void start() noexcept;
  void run();
  std::vector<FoundStall> look(Duration now, Duration watched);
  void report(Lock& lock, std::vector<FoundStall> stalls);
  static void add_stack(FoundStall& found) noexcept;  // without the mutex
  void rest(Lock& lock);
  [[nodiscard]] bool any_loop_stirred() noexcept;

  Atomic<bool> parked_{true};
  Atomic<bool> enabled_{true};
  std::shared_ptr<const perf::StallReports> reports_ = std::make_shared<perf::StallReports>();
  const perf::StallReports* reporting_with_ = nullptr;  // while a handler runs

  Thread thread_;
  std::condition_variable changed_;
  int halts_ = 0;
  bool stirred_ = false;  // by a loop that may be gone before the next look
  bool has_started_ = false;
  bool has_complained_ = false;
  Duration period_{0};
  Duration next_sample_{0};
};

// Never destroyed, like the registry.
inline Watchdog& watchdog() {
  static auto& instance = *new Watchdog;
  return instance;
}

}  // namespace rondo::detail
