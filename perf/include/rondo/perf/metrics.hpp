// Figures about every running loop and pool. Any thread may read them, with or without a loop.
#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <rondo/perf/histogram.hpp>
#include <rondo/phase.hpp>
#include <string>
#include <vector>

namespace rondo::perf {

// Since the loop started or enable_timing() was called, whichever came later.
struct LoopTiming {
  std::chrono::nanoseconds busy{0};
  std::chrono::nanoseconds idle{0};  // spinning or asleep
  Histogram delay;                   // how long work that came from outside would have waited, every 10 ms

  // From 0 to 1.
  [[nodiscard]] double utilisation() const noexcept;

  // The interval since an earlier reading.
  [[nodiscard]] LoopTiming operator-(const LoopTiming& earlier) const noexcept;
};

struct LoopMetrics {
  std::string name;
  std::size_t index = 0;  // tells apart running loops of one name

  std::uint64_t turns = 0;
  std::array<std::uint64_t, static_cast<std::size_t>(Phase::timers) + 1> callbacks{};  // by phase
  std::uint64_t ticks = 0;
  std::uint64_t microtasks = 0;
  std::uint64_t sleeps = 0;
  std::uint64_t wake_ups = 0;  // sleeps that another thread ended
  std::uint64_t stalls = 0;

  // What waits now. The first three count only what keeps the loop alive.
  std::size_t timers = 0;
  std::size_t immediates = 0;
  std::size_t resources = 0;
  std::size_t posts = 0;

  // Only the loop itself can measure these. They are its latest answer, and empty before its first.
  std::optional<std::size_t> allocated_bytes;  // by this loop and not yet freed, whichever loop holds them now
  std::optional<std::size_t> unread_messages;

  std::optional<LoopTiming> timing;

  [[nodiscard]] std::uint64_t callbacks_in(Phase phase) const { return callbacks.at(static_cast<std::size_t>(phase)); }
};

struct PoolTiming {
  Histogram wait;  // from submission to start
  Histogram run;   // from start to result
};

struct PoolMetrics {
  std::string name;
  std::size_t index = 0;  // tells apart pools of one name
  std::size_t workers = 0;
  std::size_t queued = 0;
  std::optional<PoolTiming> timing;
};

// Both lists are in order of starting.
struct Metrics {
  std::vector<LoopMetrics> loops;
  std::vector<PoolMetrics> pools;
};

// Turns on the figures that need a clock, for the whole process and for good.
void enable_timing();

// Asks the other loops for their allocated bytes and unread messages, and blocks for at most `patience` while they
// answer. With zero it neither asks nor wakes them. Without it a plain thread waits up to 5 ms, and a loop does not
// wait: the answers are there for its next call.
Metrics metrics(std::optional<std::chrono::nanoseconds> patience = {});

// The calling thread's loop alone. Throws no_loop.
LoopMetrics this_loop_metrics();

// In Prometheus's text format, version 0.0.4.
std::string prometheus_text(const Metrics& figures = metrics());

}  // namespace rondo::perf
