// An interval that runs only while there is work to look after, so that an idle loop is not woken.
#pragma once

#include <chrono>
#include <rondo/timers.hpp>
#include <utility>

namespace rondo::nats::detail {

class Ticker {
 public:
  // Does nothing if it is running. It never keeps the loop alive.
  template <class F>
  void start(std::chrono::milliseconds period, F tick) {
    if (is_running_) return;
    const rondo::detail::ContextScope no_context;
    timer_ = set_interval(std::move(tick), period).unref();
    is_running_ = true;
  }

  void stop() {
    timer_.cancel();
    is_running_ = false;
  }

 private:
  Timer timer_;
  bool is_running_ = false;
};

}  // namespace rondo::nats::detail
