// The places that a failure has passed through, which explain() lists. They last as long as its exception.
#pragma once

#include <cstdint>
#include <exception>
#include <rondo/detail/microtask.hpp>
#include <vector>

namespace rondo::detail {

struct TrailEntry {
  enum class Kind : std::uint8_t { await, reaction, remote_call };

  Kind kind;
  Site site;
};

struct FailureTrail {
  std::vector<TrailEntry> entries;  // innermost first, each once
  bool is_cut_short = false;
};

// Any thread. Without memory the entry is left out.
void add_to_trail(const std::exception_ptr& failure, TrailEntry entry) noexcept;

// For an exception that unrelated failures share.
void keep_no_trail(const std::exception_ptr& failure);

FailureTrail trail_of(const std::exception_ptr& failure);

}  // namespace rondo::detail
