// The one way that loops and pools are watched. The perf module installs an observer before the first loop starts.
#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <rondo/detail/atomic.hpp>
#include <rondo/detail/callback.hpp>
#include <rondo/detail/linkage.hpp>
#include <rondo/detail/microtask.hpp>
#include <rondo/loop_options.hpp>
#include <rondo/phase.hpp>
#include <string_view>

namespace rondo::detail {

struct LoopLink;

// Always kept, and without a clock. Any thread may read it.
struct Activity {
  static constexpr std::size_t phase_count = static_cast<std::size_t>(Phase::timers) + 1;

  Gauge<Site> running;  // of the callback, tick or microtask that runs now or ran last
  Gauge<Phase> phase;
  Gauge<std::uint64_t> turns;
  std::array<Gauge<std::uint64_t>, phase_count> callbacks;  // begun, by phase
  Gauge<std::uint64_t> ticks_begun;
  Gauge<std::uint64_t> microtasks_begun;
  Gauge<std::uint64_t> sleeps;
  Gauge<std::uint64_t> wake_ups;  // sleeps that another thread ended
};

enum class QueueKind : std::uint8_t { ticks, microtasks, pending, immediates, close, timers, resources, coroutines };

// Something that waits in one of a loop's queues.
struct Waiting {
  std::string_view kind;  // for example "interval" or "port"
  Site site;
  bool holds_loop = true;
  std::chrono::nanoseconds due_in{0};  // of a timer
  std::size_t backlog = 0;             // a port's unread messages, or a pool's unfinished jobs
};

struct QueueDepths {
  std::size_t timers;      // that are ref'd
  std::size_t immediates;  // that are ref'd
  std::size_t resources;   // that keep the loop alive
  std::size_t posts;       // roughly
};

// Valid from on_loop_start() until on_loop_end() returns.
class LoopView {
 public:
  // Any thread.
  [[nodiscard]] virtual const LoopOptions& settings() const noexcept = 0;
  [[nodiscard]] virtual const Activity& activity() const noexcept = 0;
  [[nodiscard]] virtual QueueDepths depths() const noexcept = 0;
  [[nodiscard]] virtual const std::shared_ptr<LoopLink>& shared() const noexcept = 0;

  // The loop's own thread: goes through a queue until `visit` returns false. Timers come in rough order, the rest in
  // their own. While a step begins, it may still be the first.
  virtual void inspect(QueueKind queue, Callback<bool(const Waiting&)> visit) = 0;

 protected:
  ~LoopView() = default;
};

// Valid from on_pool_start() until on_pool_end() returns, for any thread.
class PoolView {
 public:
  [[nodiscard]] virtual std::string_view name() const noexcept = 0;
  [[nodiscard]] virtual std::size_t workers() const noexcept = 0;
  [[nodiscard]] virtual std::size_t queued() = 0;

 protected:
  ~PoolView() = default;
};

enum class StepKind : std::uint8_t { callback, tick, microtask };

// The same on both sides of one message. It may recur after that message has been received or destroyed.
struct MessageId {
  std::uintptr_t carrier;
  std::uint64_t number;
};

inline MessageId message_id(const void* carrier, std::uint64_t number) noexcept {
  return {.carrier = reinterpret_cast<std::uintptr_t>(carrier), .number = number};
}

// Each call is made on the thread that it is about.
class Observer {
 public:
  virtual void on_loop_start(LoopView& loop) = 0;  // if it throws, the loop does not start
  virtual void on_loop_end() noexcept = 0;         // after the last callback, before the shutdown
  virtual void on_sleep() noexcept = 0;
  virtual void on_wake() noexcept = 0;             // before the first callback after a sleep
  virtual void on_pool_start(PoolView& pool) = 0;  // likewise
  virtual void on_pool_end(PoolView& pool) noexcept = 0;
  virtual void on_pool_worker_start() noexcept = 0;  // after its on_loop_start()

  // Only while `Observation::times`, which may be turned on between any two of them.
  virtual void on_idle_begin() noexcept = 0;  // spinning or sleeping
  virtual void on_idle_end() noexcept = 0;
  virtual void on_job_end(PoolView& pool, std::chrono::nanoseconds waited, std::chrono::nanoseconds ran) noexcept = 0;

  // Only if `Observation::traces`. Steps do not nest. A posted task's site is in Activity::running only once it has
  // begun. A sender need not be running a loop.
  virtual void on_phase(Phase phase) noexcept = 0;
  virtual void on_step_begin(StepKind step) noexcept = 0;
  virtual void on_step_end() noexcept = 0;
  virtual void on_message_sent(MessageId message) noexcept = 0;
  virtual void on_message_received(MessageId message) noexcept = 0;

 protected:
  ~Observer() = default;
};

// `observer` and `traces` are set before the first loop starts, and never after.
struct alignas(cache_line) Observation {
  Observer* observer = nullptr;
  bool traces = false;
  Atomic<bool> times{false};
};

RONDO_SHARED Observation observation;

RONDO_ALWAYS_INLINE inline void trace_sent(MessageId message) noexcept {
  if (observation.traces) [[unlikely]] {
    observation.observer->on_message_sent(message);
  }
}

RONDO_ALWAYS_INLINE inline void trace_received(MessageId message) noexcept {
  if (observation.traces) [[unlikely]] {
    observation.observer->on_message_received(message);
  }
}

}  // namespace rondo::detail
