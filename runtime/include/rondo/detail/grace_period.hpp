// The time that something which is closing has left. Of several periods, the one that ends first counts.
#pragma once

#include <chrono>
#include <rondo/loop.hpp>
#include <rondo/timers.hpp>
#include <utility>

namespace rondo::detail {

class GracePeriod {
 public:
  [[nodiscard]] bool has_begun() const noexcept { return end_ != time_point::max(); }

  // False if it would end no sooner than it does already. After true, call when_over() again.
  template <class Rep, class Period>
  [[nodiscard]] bool shorten_to(std::chrono::duration<Rep, Period> length) noexcept {
    const time_point end = now() + to_delay(length);
    if (end >= end_) return false;
    end_ = end;
    return true;
  }

  // Replaces the earlier callback.
  template <std::invocable F>
  void when_over(F callback, Site site = Site::current()) {
    std::exchange(timer_, set_timeout(std::move(callback), end_ - now(), site)).cancel();
  }

  void cancel() { std::exchange(timer_, {}).cancel(); }

 private:
  time_point end_ = time_point::max();
  Timer timer_;
};

}  // namespace rondo::detail
