// One event loop. Only its own thread touches it; other threads have its LoopLink.
//
// A turn is pending, poll, check, close, timers. One timer pass comes before the first turn.
//
// The end, however it comes about:
//  1. No callback runs any more, the mailbox refuses posts and the stop token is stopped, which reaches every worker.
//  2. Each resource is finished and told, newest first: handles close, workers are joined.
//  3. libuv's requests are waited for.
//  4. Queued callbacks are destroyed, then suspended coroutines and unsettled promises, newest first.
//  5. Destructors may have made more of any of these, so 2 to 4 repeat until they find nothing.
//  6. Loop locals are destroyed one by one, each followed by 2 to 5.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <rondo/detail/launch.hpp>
#include <rondo/detail/resource.hpp>
#include <rondo/detail/spin_policy.hpp>
#include <rondo/loop.hpp>
#include <span>
#include <utility>
#include <vector>

#include "clock.hpp"
#include "immediate_set.hpp"
#include "poller.hpp"
#include "source_set.hpp"
#include "timer_set.hpp"

namespace rondo::detail {

class Loop final : public LoopCore, LoopView {
 public:
  Loop(std::shared_ptr<LoopLink> shared, LoopOptions chosen);

  // The caller knows that there is one.
  static Loop& current() noexcept { return static_cast<Loop&>(*current_loop); }
  static Loop& require(std::string_view operation) { return static_cast<Loop&>(require_loop(operation)); }

  // Tells the observer, and throws if that has no memory. Otherwise run() must follow.
  void announce();
  LoopOutcome run(Task main);

  // The first code wins.
  void exit(int code) noexcept;
  void fail(std::exception_ptr failure, LazyText kind) noexcept;
  void end_after_mail() noexcept;

  // The next turn asks the kernel, however recently the last one did.
  void note_io() noexcept { next_kernel_poll_ = 0; }

  // An I/O callback ends the wait that libuv is still inside.
  void stop_waiting() noexcept;

  const LoopOptions options;
  const bool is_watched = observation.traces || options.max_tick_depth != 0;
  Clock clock;
  Poller poller;
  const SitedTask* running_tick = nullptr;  // kept only while tracing or limiting ticks

  Ring<SitedTask> pending_callbacks;
  Ring<SitedTask> close_callbacks;
  ImmediateSet immediates;
  TimerSet timers;
  SourceSet sources;
  std::size_t last_batch = 0;  // of tasks, messages or jobs from other threads, in the last poll phase

  List<Resource> resources;
  Gauge<std::size_t> holding_work;  // resources that keep the loop alive, by their nature
  Gauge<std::size_t> holding_waits;
  std::vector<std::pair<const char*, Ref<Counted>>> locals;

 private:
  [[nodiscard]] bool has_own_work() const noexcept {
    return immediates.holds_loop() || !pending_callbacks.empty() || !close_callbacks.empty();
  }
  [[nodiscard]] bool has_mail() const noexcept { return !unread_mail_.empty() || link->has_mail(); }
  [[nodiscard]] bool is_held() const noexcept {
    return has_own_work() || timers.holds_loop() || holding_work != 0 || holding_waits != 0;
  }

  // loop.cpp
  [[nodiscard]] bool goes_on() noexcept;
  void run_turn();
  void enter(Phase next) noexcept {
    phase = next;
    if (observation.traces) [[unlikely]] {
      observation.observer->on_phase(next);
    }
  }
  void run_deferred(Phase which, Ring<SitedTask>& deferred) noexcept;
  void run_timers();

  // poll_phase.cpp
  void run_poll_phase();
  [[nodiscard]] bool has_messages() noexcept;
  void let_work_gather() noexcept;
  void deliver_mail() noexcept;
  void await_work();
  [[nodiscard]] bool is_worth_spinning() noexcept;
  [[nodiscard]] bool spin(std::int64_t wake_time) noexcept;
  void sleep(std::int64_t wake_time) noexcept;
  bool poll_kernel_if_due() noexcept;

  // inspection.cpp
  [[nodiscard]] const LoopOptions& settings() const noexcept override { return options; }
  [[nodiscard]] const Activity& activity() const noexcept override { return *this; }
  [[nodiscard]] const std::shared_ptr<LoopLink>& shared() const noexcept override { return link; }
  [[nodiscard]] QueueDepths depths() const noexcept override;
  [[nodiscard]] std::string where_main_waits() const noexcept;
  void inspect(QueueKind queue, Callback<bool(const Waiting&)> visit) override;

  // shutdown.cpp
  void shut_down() noexcept;
  bool end_resources() noexcept;
  bool discard_callbacks() noexcept;
  bool abandon_promises() noexcept;

  LoopOutcome outcome_;
  std::array<Task, 32> mail_;         // the latest batch of posted tasks
  std::span<Task> unread_mail_;       // what its slice had no time for
  std::int64_t last_clock_read_ = 0;  // real time
  std::int64_t next_kernel_poll_ = 0;
  std::int64_t waiting_since_ = 0;  // when it last ran out of work
  SpinPolicy spin_policy_;
  bool heard_from_others_ = false;  // since the last sleep
  bool is_asleep_ = false;
  bool is_timing_idleness_ = false;
  bool ends_after_mail_ = false;
  std::int64_t last_memory_release_ = 0;
  const std::int64_t started_ = real_now();
};

}  // namespace rondo::detail
