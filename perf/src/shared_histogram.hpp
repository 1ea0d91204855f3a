#pragma once

#include <rondo/detail/atomic.hpp>
#include <rondo/perf/histogram.hpp>

namespace rondo::detail {

// Any thread may add to it and read it. A reading's sum may be a few durations ahead of its buckets, or behind.
class SharedHistogram {
 public:
  void add(std::chrono::nanoseconds duration) noexcept;
  [[nodiscard]] perf::Histogram read() const noexcept;

 private:
  std::array<Atomic<std::uint64_t>, perf::Histogram::bucket_count> buckets_{};
  Atomic<std::int64_t> sum_{0};
};

}  // namespace rondo::detail
