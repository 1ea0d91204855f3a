// The time that something which is closing has left.
#pragma once

#include <chrono>
#include <rondo/loop.hpp>
#include <rondo/nats/error.hpp>
#include <rondo/timers.hpp>
#include <utility>

namespace rondo::nats::detail {

class Grace {
 public:
  // Of several grants, the one that ends first counts.
  template <class F>
  void grant(std::chrono::milliseconds time, F on_over) {
    const time_point end = now() + to_delay(time);
    if (end >= end_) return;
    end_ = end;
    timer_.cancel();
    timer_ = set_timeout(std::move(on_over), time);
  }

  void cancel() const { timer_.cancel(); }

 private:
  time_point end_ = time_point::max();
  Timer timer_;
};

}  // namespace rondo::nats::detail
