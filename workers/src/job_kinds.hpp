// Sets of kinds of job. A fork is a job that one of the pool's own workers submitted without a key; others are roots.
#pragma once

#include <cstddef>
#include <cstdint>
#include <rondo/pool_options.hpp>
#include <utility>

namespace rondo::detail {

inline constexpr std::size_t priority_count = 3;

using JobKinds = std::uint32_t;

constexpr JobKinds roots_of(Priority priority) noexcept { return 1U << std::to_underlying(priority); }
constexpr JobKinds forks_of(Priority priority) noexcept { return roots_of(priority) << priority_count; }
constexpr JobKinds jobs_of(Priority priority) noexcept { return roots_of(priority) | forks_of(priority); }

inline constexpr JobKinds all_roots = (1U << priority_count) - 1;
inline constexpr JobKinds all_forks = all_roots << priority_count;

}  // namespace rondo::detail
