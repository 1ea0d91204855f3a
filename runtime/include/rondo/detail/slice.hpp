// How long one always-ready source of work may keep the loop before timers, I/O and other sources get a turn.
#pragma once

#include <chrono>

namespace rondo::detail {

class Slice {
 public:
  void restart() noexcept {
    steps_left_ = first_grant;
    grant_ = 0;
  }

  // Asked before each step. The clock is read only now and then, less often as the steps prove short.
  [[nodiscard]] bool allows_step() noexcept { return --steps_left_ >= 0 || grant_more(); }

 private:
  static constexpr int first_grant = 8;

  bool grant_more() noexcept;

  int steps_left_ = first_grant;
  int grant_ = 0;  // 0 before the first look at the clock, negative once the slice is spent
  std::chrono::steady_clock::time_point began_;
};

}  // namespace rondo::detail
