// Keeps new jobs from burying a worker's older forks for ever.
//
// A worker takes its newest fork first, so the forks of a root that it starts pile up on those it has. After a few such
// roots it starts no more, until the forks beneath have had as many slices as the pile took.
#pragma once

#include <cstddef>
#include <cstdint>

namespace rondo::detail {

class ForkStacking {
 public:
  [[nodiscard]] bool allows_root() const noexcept { return stacked_ < most_stacked; }

  // A root has forked while the worker's queue held forks, and ended at `end`.
  void note_stacked(std::uint64_t end) noexcept {
    if (stacked_++ == 0) base_ = end;
  }
  // The worker has taken a fork, and its queue now ends at `end`.
  void note_taken(std::uint64_t end) noexcept { is_beneath_ |= end < base_; }

  void begin_slice(bool has_forks) noexcept {
    if (stacked_ == 0) return;
    slices_owed_ += is_beneath_ ? -1 : 1;
    if (!has_forks || slices_owed_ <= 0) *this = {};
  }

 private:
  static constexpr std::size_t most_stacked = 4;

  std::size_t stacked_ = 0;
  std::uint64_t base_ = 0;
  std::int64_t slices_owed_ = 0;
  bool is_beneath_ = false;
};

}  // namespace rondo::detail
