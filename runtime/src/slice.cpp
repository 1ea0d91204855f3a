#include <algorithm>
#include <rondo/detail/slice.hpp>

#include "clock.hpp"

namespace rondo::detail {

bool Slice::grant_more() noexcept {
  constexpr std::int64_t length = 250'000;
  constexpr int steps_per_grant = 6;
  constexpr int most_grants_between_exact_checks = 64;

  steps_left_ = 0;
  if (grants_ < 0) return false;
  const std::int64_t coarse = coarse_now();
  if (grants_ == 0) {
    began_ = real_now();
    began_coarsely_ = coarse;
    grants_ = next_exact_check_ = 1;
    steps_left_ = first_grant - 1;
    return true;
  }
  const bool checks_exactly = grants_ == next_exact_check_;
  if (coarse != began_coarsely_ || (checks_exactly && real_now() - began_ >= length)) {
    grants_ = -1;
    return false;
  }
  if (checks_exactly) next_exact_check_ += std::min(3 * grants_, most_grants_between_exact_checks);
  ++grants_;
  steps_left_ = steps_per_grant - 1;
  return true;
}

}  // namespace rondo::detail
