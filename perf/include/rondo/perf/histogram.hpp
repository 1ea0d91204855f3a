#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>

namespace rondo::perf {

// Durations, counted in buckets. From 100 ns to 100 s, each bound is at most 10% above the one before, and 1, 2 and 5
// times every power of ten are among them. The last bucket takes the rest.
struct Histogram {
  static constexpr std::size_t bucket_count = 317;

  // The longest duration in that bucket: nanoseconds::max() for the last.
  static std::chrono::nanoseconds upper_bound(std::size_t bucket) noexcept;
  static std::size_t bucket_of(std::chrono::nanoseconds duration) noexcept;

  [[nodiscard]] std::uint64_t count() const noexcept;
  // The bound that this share of the durations, from 0 to 1, stays within. Zero if there are none.
  [[nodiscard]] std::chrono::nanoseconds quantile(double share) const;

  // What was counted since an earlier reading. No count falls below zero.
  [[nodiscard]] Histogram operator-(const Histogram& earlier) const noexcept;

  std::array<std::uint64_t, bucket_count> buckets{};
  std::chrono::nanoseconds sum{0};
};

}  // namespace rondo::perf
