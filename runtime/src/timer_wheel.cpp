#include "timer_wheel.hpp"

#include <algorithm>
#include <bit>

namespace rondo::detail {
namespace {

TimerNode& as_timer(Scheduled& node) noexcept { return static_cast<TimerNode&>(node); }

}  // namespace

void TimerWheel::add(TimerNode& timer) noexcept {
  if (tick_of(timer.deadline) > current_) return place(timer);
  due_.insert_behind(timer, [&](Scheduled& other) { return as_timer(other).deadline <= timer.deadline; });
}

void TimerWheel::place(TimerNode& timer) noexcept {
  const std::uint64_t tick = tick_of(timer.deadline);
  const unsigned level = (static_cast<unsigned>(std::bit_width((tick ^ current_) | 1U)) - 1) / level_bits;
  const std::uint64_t index = (tick >> (level * level_bits)) % slot_count;
  slots_[level][index].push_back(timer);
  occupied_[level] |= std::uint64_t{1} << index;
}

std::optional<TimerWheel::Slot> TimerWheel::earliest_slot() noexcept {
  for (unsigned level = 0; level < level_count; ++level) {
    for (std::uint64_t& bits = occupied_[level]; bits != 0; bits &= bits - 1) {
      const auto index = static_cast<unsigned>(std::countr_zero(bits));
      if (slots_[level][index].empty()) continue;
      const unsigned shift = level * level_bits;
      return Slot{level, index, (((current_ >> shift) & ~(slot_count - 1)) | index) << shift};
    }
  }
  return std::nullopt;
}

bool TimerWheel::has_due(std::int64_t now) noexcept {
  while (due_.empty()) {
    const std::optional<Slot> slot = earliest_slot();
    if (!slot || slot->first_tick > tick_of(now)) {
      current_ = std::max(current_, tick_of(now));
      return false;
    }
    current_ = slot->first_tick;
    List<Scheduled>& timers = slots_[slot->level][slot->index];
    if (slot->level == 0) sort_into_due(timers);
    while (!timers.empty()) place(as_timer(timers.pop_front()));
  }
  return first_due().deadline <= now;
}

void TimerWheel::sort_into_due(List<Scheduled>& timers) noexcept {
  timers.sort([](Scheduled& one, Scheduled& other) { return as_timer(one).deadline < as_timer(other).deadline; });
  due_.splice(timers);
}

std::int64_t TimerWheel::next_check() noexcept {
  if (!due_.empty()) return first_due().deadline;
  const std::optional<Slot> slot = earliest_slot();
  return slot ? static_cast<std::int64_t>(slot->first_tick << tick_bits) : never;
}

std::int64_t TimerWheel::first_deadline() noexcept {
  constexpr int most_looked_at = 8;
  const std::optional<Slot> slot = due_.empty() ? earliest_slot() : std::nullopt;
  if (!slot) return next_check();
  std::int64_t first = never;
  int looked_at = 0;
  for (Scheduled& timer : slots_[slot->level][slot->index]) {
    if (++looked_at > most_looked_at) return next_check();
    first = std::min(first, as_timer(timer).deadline);
  }
  return first;
}

void TimerWheel::inspect(Callback<bool(Scheduled&)>& visit) {
  if (!due_.visit_while(visit)) return;
  for (unsigned level = 0; level < level_count; ++level) {
    for (std::uint64_t bits = occupied_[level]; bits != 0; bits &= bits - 1) {
      if (!slots_[level][std::countr_zero(bits)].visit_while(visit)) return;
    }
  }
}

void TimerWheel::take_all(List<Scheduled>& all) noexcept {
  all.splice(due_);
  while (const std::optional<Slot> slot = earliest_slot()) all.splice(slots_[slot->level][slot->index]);
}

}  // namespace rondo::detail
