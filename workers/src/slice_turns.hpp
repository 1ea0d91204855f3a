// Whether a worker's next slice begins with roots or with forks. They take turns, and after a long slice of roots the
// forks get as much time. It reads no clock itself.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>

namespace rondo::detail {

class SliceTurns {
 public:
  // `now` is in nanoseconds, and empty unless forks are waiting.
  bool begins_with_roots(std::optional<std::int64_t> now, bool last_ran_only_roots) noexcept {
    constexpr std::int64_t most_owed = 100'000'000;

    const std::optional<std::int64_t> before = std::exchange(began_, now);
    if (!now || !before) {
      owed_to_forks_ = 0;
    } else {
      owed_to_forks_ = last_ran_only_roots ? std::min(*now - *before, most_owed)
                                           : std::max<std::int64_t>(0, owed_to_forks_ - (*now - *before));
    }
    return began_with_roots_ = !began_with_roots_ && owed_to_forks_ == 0;
  }

 private:
  std::optional<std::int64_t> began_;
  std::int64_t owed_to_forks_ = 0;
  bool began_with_roots_ = false;
};

}  // namespace rondo::detail
