// How long one always-ready source of work may keep the loop before timers, I/O and other sources get a turn.
//
// A slice lasts 250 µs on the exact clock, which is read less often as the steps prove short. In case they turn long,
// it also ends when the kernel's coarse clock moves, which is cheap enough to read every few steps.
#pragma once

#include <cstdint>
#include <ctime>

namespace rondo::detail {

// Nanoseconds, in steps of a few milliseconds.
inline std::int64_t coarse_now() noexcept {
  timespec time;
  clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
  return (time.tv_sec * 1'000'000'000) + time.tv_nsec;
}

class Slice {
 public:
  void restart() noexcept {
    steps_left_ = first_grant;
    grants_ = 0;
  }

  // Asked before each step.
  [[nodiscard]] bool allows_step() noexcept { return --steps_left_ >= 0 || grant_more(); }

 private:
  static constexpr int first_grant = 2;  // with no look at a clock

  bool grant_more() noexcept;

  int steps_left_ = first_grant;
  int grants_ = 0;  // after the first; negative once the slice is spent
  int next_exact_check_ = 0;
  std::int64_t began_ = 0;
  std::int64_t began_coarsely_ = 0;
};

}  // namespace rondo::detail
