// Waiting timers, ordered by deadline. Adding and removing take constant time, whatever the durations.
//
// Time is cut into ticks of 65 µs. A timer lies on the level of the highest group of 6 bits in which its tick
// differs from `current_`, in the slot that those bits name. When time reaches a slot, its timers move to lower
// levels, or from the lowest into `due_`, which is sorted exactly. Lists keep their order throughout, so equal
// deadlines stay first in, first out.
//
// A timer leaves by unlinking itself, so a slot's bit in `occupied_` only says that it may hold something.
#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <optional>
#include <rondo/detail/scheduled.hpp>

namespace rondo::detail {

inline constexpr std::int64_t never = std::numeric_limits<std::int64_t>::max();

class TimerWheel {
 public:
  explicit TimerWheel(std::int64_t now) noexcept : current_(tick_of(now)) {}

  void add(TimerNode& timer) noexcept;

  // Whether any deadline is not after `now`. If so, first_due() is the earliest timer.
  bool has_due(std::int64_t now) noexcept;
  TimerNode& first_due() noexcept { return static_cast<TimerNode&>(due_.front()); }

  // When to call has_due() next: never after the first deadline, and possibly before it.
  std::int64_t next_check() noexcept;
  // The same, but exact unless many timers lie close to the first.
  std::int64_t first_deadline() noexcept;

  // Goes through the timers, roughly in order, until `visit` returns false.
  void inspect(Callback<bool(Scheduled&)>& visit);

  // Moves every timer to `all`, in no particular order.
  void take_all(List<Scheduled>& all) noexcept;

  static constexpr unsigned tick_bits = 16;

 private:
  static constexpr unsigned level_bits = 6;
  static constexpr unsigned level_count = 8;
  static constexpr std::uint64_t slot_count = 1U << level_bits;

  struct Slot {
    unsigned level;
    unsigned index;
    std::uint64_t first_tick;
  };

  static std::uint64_t tick_of(std::int64_t time) noexcept { return static_cast<std::uint64_t>(time) >> tick_bits; }

  void place(TimerNode& timer) noexcept;
  std::optional<Slot> earliest_slot() noexcept;
  void sort_into_due(List<Scheduled>& timers) noexcept;

  std::uint64_t current_;  // `due_` holds the timers up to this tick
  List<Scheduled> due_;
  std::array<std::uint64_t, level_count> occupied_{};
  std::array<std::array<List<Scheduled>, slot_count>, level_count> slots_;
};

}  // namespace rondo::detail
