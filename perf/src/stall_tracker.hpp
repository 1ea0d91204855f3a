// Decides, from looks at one loop's counters, whether it is stalled and whether to say so. It reads no clock.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <rondo/perf/stalls.hpp>

namespace rondo::detail {

class StallTracker {
 public:
  using Duration = std::chrono::nanoseconds;

  struct Look {
    std::uint64_t progress = 0;  // changes with each turn, callback, sleep and waking
    std::uint64_t ticks = 0;
    std::uint64_t microtasks = 0;
    bool asleep = false;
    Duration time{0};
    Duration watched{0};  // since the previous look, less any time for which the process was suspended
  };

  // A report that lacks the loop, phase, site and stack: at most one in each `interval`. A stall gets one, and a second
  // if its long callback proves to be part of a chain, as happens when the system has suspended the loop's thread.
  std::optional<perf::Stall> consider(const Look& look, Duration limit, Duration interval) noexcept;

  [[nodiscard]] std::uint64_t stalls() const noexcept { return stalls_; }

 private:
  enum class Stage : std::uint8_t { running, stalled, reported_callback, reported_chain };

  [[nodiscard]] perf::Stall diagnose(const Look& look) const noexcept;

  std::optional<Look> first_;  // of those with the present progress
  std::uint64_t steps_ = 0;    // ticks and microtasks, at the previous look
  Duration blocked_{0};
  Duration in_step_{0};
  Stage stage_ = Stage::running;
  std::optional<Duration> last_report_;
  std::uint64_t stalls_ = 0;
  std::uint64_t unreported_ = 0;
};

}  // namespace rondo::detail
