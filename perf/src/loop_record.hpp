// What this module keeps about one running loop. The loop's thread makes and destroys it; other threads reach it
// through the registry, and only while they hold its mutex.
#pragma once

#include <chrono>
#include <optional>
#include <rondo/detail/list.hpp>
#include <rondo/detail/loop_link.hpp>
#include <rondo/detail/observer.hpp>
#include <rondo/perf/metrics.hpp>

#include "shared_histogram.hpp"
#include "stack_sampler.hpp"
#include "stall_tracker.hpp"

namespace rondo::detail {

// Never zero, so zero can stand for "not yet".
inline std::chrono::nanoseconds steady_time() noexcept { return std::chrono::steady_clock::now().time_since_epoch(); }

class LoopRecord : public Link<LoopRecord> {
 public:
  using Duration = std::chrono::nanoseconds;
  static constexpr Duration delay_sampling = std::chrono::milliseconds(10);

  explicit LoopRecord(LoopView& loop);
  ~LoopRecord();

  // The calling thread's. Throws no_loop, which names `operation`.
  static LoopRecord& require(std::string_view operation);

  // The loop's thread.

  void fall_asleep() noexcept;
  void wake() noexcept;
  void begin_idleness() noexcept;
  void end_idleness() noexcept;
  // Measures what no other thread can.
  void take_stock() noexcept;

  // Any thread.

  // Odd while the loop sleeps. It goes up as each sleep begins and ends.
  [[nodiscard]] std::uint64_t sleep_edges() const noexcept { return sleep_edges_.load(); }
  [[nodiscard]] bool is_asleep() const noexcept { return sleep_edges() % 2 != 0; }
  [[nodiscard]] bool owes_stock() const noexcept { return owes_stock_.load(); }

  // With the registry's mutex.

  void start_timing() noexcept { timed_since_.store(steady_time()); }
  void sample_delay(Duration now) noexcept;
  // Has the loop take stock in its next poll phase, unless it has just done so.
  void ask_for_stock(Duration now) noexcept;
  [[nodiscard]] perf::LoopMetrics read() const;

  LoopView& view;
  const Duration stall_limit;  // zero if it has none

  // With the registry's mutex.
  std::optional<std::size_t> index;
  SampledThread thread = SampledThread::current();
  bool is_in_pool = false;
  StallTracker tracker;
  std::uint64_t sleep_edges_seen = 0;  // by the watchdog

 private:
  class Probe;

  struct Idleness {
    Duration total;
    bool goes_on;
  };

  void answer_probe() noexcept;
  [[nodiscard]] Idleness idleness(Duration now) const noexcept;
  void set_idleness(Idleness idleness, Duration now) noexcept;
  [[nodiscard]] perf::LoopTiming read_timing() const noexcept;

  Atomic<std::uint64_t> sleep_edges_{0};

  Atomic<Duration> timed_since_{Duration()};
  Atomic<std::int64_t> idleness_{0};        // one word, so that a reader never sees half of a change
  Atomic<Duration> probed_at_{Duration()};  // zero unless a delay is being measured
  SharedHistogram delays_;

  Atomic<bool> owes_stock_{false};
  Atomic<Duration> stock_taken_at_{Duration()};
  Atomic<std::size_t> allocated_bytes_{0};
  Atomic<std::size_t> unread_messages_{0};

  const Ref<Notice> probe_;
};

[[gnu::tls_model("initial-exec")]] inline constinit thread_local LoopRecord* own_record = nullptr;

}  // namespace rondo::detail
