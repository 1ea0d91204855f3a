// A loop's active sources.
#pragma once

#include <rondo/detail/source.hpp>

namespace rondo::detail {

class SourceSet {
 public:
  [[nodiscard]] bool empty() const noexcept { return active_.empty(); }

  void add(Source& source) noexcept { active_.push_back(source); }

  // Gives each ready source one slice, and parks those that have been quiet for long. True if any was ready.
  bool deliver(LoopCore& loop) noexcept;

  [[nodiscard]] bool any_ready() noexcept;
  [[nodiscard]] bool any_owes_callback() noexcept;

  // Before a sleep. False if one turned out to be ready.
  [[nodiscard]] bool park_all() noexcept;

 private:
  List<Source> active_;
};

}  // namespace rondo::detail
