// Decides whether a loop looks for messages a little longer before it sleeps.
//
// Spinning pays when the sender is running on another core and about to send. It fails when traffic is sparse or the
// sender needs this very core, and then it is pure loss. So each failure doubles the number of sleeps that go without
// a spin, and only a run of successes halves it. Traffic that is plainly sparse is not tried at all.
#pragma once

#include <algorithm>
#include <chrono>

namespace rondo::detail {

class SpinPolicy {
 public:
  // Asked once before each sleep, with how long ago the one before began. After true, report the outcome.
  [[nodiscard]] bool should_spin(std::chrono::nanoseconds length, std::chrono::nanoseconds since_last_wait) noexcept {
    if (since_last_wait / sparse >= length) return false;
    if (sleeps_to_skip_ == 0) return true;
    --sleeps_to_skip_;
    return false;
  }

  // Whether the last spin paid off.
  [[nodiscard]] bool is_paying() const noexcept { return is_paying_; }

  void paid_off() noexcept {
    is_paying_ = true;
    if (++successes_ < successes_to_recover) return;
    successes_ = 0;
    penalty_ /= 2;
  }

  void wasted() noexcept {
    is_paying_ = false;
    successes_ = 0;
    penalty_ = std::min((2 * penalty_) + 1, longest_penalty);
    sleeps_to_skip_ = penalty_;
  }

 private:
  static constexpr int sparse = 10;  // spins between messages; waking up alone can take as long as one or two
  static constexpr int successes_to_recover = 8;
  static constexpr int longest_penalty = 1023;

  int sleeps_to_skip_ = 0;
  int penalty_ = 0;
  int successes_ = 0;
  bool is_paying_ = false;
};

}  // namespace rondo::detail
