// A few places for tasks, made beforehand, from any thread to one reader and in no order.
//
// A place belongs to the writer that claimed it until it is marked as filled, and then to the reader until it is freed.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <rondo/detail/atomic.hpp>
#include <rondo/detail/callback.hpp>
#include <span>

namespace rondo::detail {

class SparePlaces {
  using Set = std::uint32_t;  // a bit for each place

 public:
  static constexpr std::size_t count = std::numeric_limits<Set>::digits;

  // Any thread. False, with the task untouched, if all are claimed.
  [[nodiscard]] bool put(Task& task) noexcept {
    for (Set claimed = claimed_.load(); claimed != ~Set{0};) {
      const int place = std::countr_one(claimed);
      if (!claimed_.compare_exchange_weak(claimed, claimed | only(place))) continue;
      tasks_[place] = std::move(task);
      filled_.fetch_or(only(place));
      return true;
    }
    return false;
  }

  // The reader. Moves tasks into `batch` and returns their number.
  std::size_t take(std::span<Task> batch) noexcept {
    std::size_t taken = 0;
    for (Set filled = filled_.load(); filled != 0 && taken != batch.size(); filled &= filled - 1) {
      const int place = std::countr_zero(filled);
      batch[taken++] = std::move(tasks_[place]);
      filled_.fetch_and(~only(place));
      claimed_.fetch_and(~only(place));
    }
    return taken;
  }

 private:
  static constexpr Set only(int place) noexcept { return Set{1} << static_cast<unsigned>(place); }

  Atomic<Set> claimed_{0};
  Atomic<Set> filled_{0};
  std::array<Task, count> tasks_;
};

}  // namespace rondo::detail
