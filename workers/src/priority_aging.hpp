// Which priority a worker serves next. The highest goes first, but one that has been passed over for 100 ms gets a
// tenth of the worker's time from then on. It reads no clock itself.
#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <optional>

#include "job_kinds.hpp"

namespace rondo::detail {

class PriorityAging {
 public:
  // `waiting` is not empty, and `now` is in nanoseconds.
  Priority peek(JobKinds waiting, std::int64_t now) noexcept {
    constexpr std::int64_t patience = 100'000'000;
    constexpr std::int64_t others_share = 9;

    if (promoted_) due_[std::to_underlying(*promoted_)] = now + (others_share * (now - promoted_at_));
    promoted_.reset();
    std::optional<Priority> highest;
    std::optional<Priority> overdue;
    for (const Priority priority : {Priority::high, Priority::normal, Priority::low}) {
      std::int64_t& due = due_[std::to_underlying(priority)];
      const bool is_waiting = (waiting & jobs_of(priority)) != 0;
      if (!is_waiting || !highest) {
        due = not_passed_over;
        if (is_waiting) highest = priority;
      } else if (due == not_passed_over) {
        due = now + patience;
      } else if (due <= now && !overdue) {
        overdue = priority;
      }
    }
    return overdue.value_or(highest.value_or(Priority::normal));
  }

  // The same, for a job that starts now and is over by the next call.
  Priority choose(JobKinds waiting, std::int64_t now) noexcept {
    const Priority chosen = peek(waiting, now);
    if (due_[std::to_underlying(chosen)] != not_passed_over) {
      promoted_ = chosen;
      promoted_at_ = now;
    }
    return chosen;
  }

 private:
  static constexpr std::int64_t not_passed_over = std::numeric_limits<std::int64_t>::max();

  std::array<std::int64_t, priority_count> due_{not_passed_over, not_passed_over, not_passed_over};
  std::optional<Priority> promoted_;
  std::int64_t promoted_at_ = 0;
};

}  // namespace rondo::detail
