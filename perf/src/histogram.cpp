#include <algorithm>
#include <numeric>
#include <rondo/error.hpp>

#include "shared_histogram.hpp"

namespace rondo {
namespace perf {
namespace {

constexpr auto bucket_bounds = [] {
  std::array<std::chrono::nanoseconds, Histogram::bucket_count> bounds{};
  std::size_t bucket = 0;
  for (int bound = 100; bound < 1000; bound += bound < 200 ? 10 : bound < 500 ? 20 : 50) {
    bounds[bucket++] = std::chrono::nanoseconds(bound);
  }
  for (const std::size_t per_decade = bucket; bucket < bounds.size(); ++bucket) {
    bounds[bucket] = bounds[bucket - per_decade] * 10;
  }
  bounds.back() = std::chrono::nanoseconds::max();
  return bounds;
}();

}  // namespace

std::chrono::nanoseconds Histogram::upper_bound(std::size_t bucket) noexcept {
  return bucket_bounds[std::min(bucket, bucket_count - 1)];
}

std::size_t Histogram::bucket_of(std::chrono::nanoseconds duration) noexcept {
  return std::ranges::lower_bound(bucket_bounds, duration) - bucket_bounds.begin();
}

std::uint64_t Histogram::count() const noexcept { return std::reduce(buckets.begin(), buckets.end()); }

std::chrono::nanoseconds Histogram::quantile(double share) const {
  const bool is_share = share >= 0 && share <= 1;
  if (!is_share) throw Error(std::errc::invalid_argument, "Histogram::quantile takes a share from 0 to 1, as in 0.99");
  const double wanted = share * static_cast<double>(count());
  std::uint64_t seen = 0;
  for (std::size_t bucket = 0; bucket < bucket_count; ++bucket) {
    seen += buckets[bucket];
    if (seen != 0 && static_cast<double>(seen) >= wanted) return upper_bound(bucket);
  }
  return {};
}

Histogram Histogram::operator-(const Histogram& earlier) const noexcept {
  Histogram since{.sum = std::max(sum - earlier.sum, {})};
  std::ranges::transform(buckets, earlier.buckets, since.buckets.begin(),
                         [](std::uint64_t now, std::uint64_t before) { return now - std::min(now, before); });
  return since;
}

}  // namespace perf

namespace detail {

void SharedHistogram::add(std::chrono::nanoseconds duration) noexcept {
  buckets_[perf::Histogram::bucket_of(duration)].fetch_add(1);
  sum_.fetch_add(duration.count());
}

perf::Histogram SharedHistogram::read() const noexcept {
  perf::Histogram reading{.sum = std::chrono::nanoseconds(sum_.load())};
  std::ranges::copy(buckets_, reading.buckets.begin());
  return reading;
}

}  // namespace detail
}  // namespace rondo
