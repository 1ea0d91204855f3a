// What scenarios are made of, apart from the code that they check.
#pragma once

#include <rondo/detail/atomic.hpp>
#include <rondo/detail/doorbell.hpp>

namespace rondo::model {

using detail::Atomic;

// Stands for ordinary memory: two uses that nothing orders fail the check.
class PlainData {
 public:
  void use(Site site = Site::current()) {
    if (cell_.is_watched()) touch(cell_, site);
  }

 private:
  Cell cell_;
};

// An eventfd.
class Event {
 public:
  void signal() noexcept { is_set_.exchange(true); }
  void wait() {
    is_set_.block_until_set();
    is_set_.exchange(false);
  }

 private:
  Atomic<bool> is_set_{false};
};

// A parked source and its loop. That a notice does wake a loop is checked on its own, in mailbox_check.cpp.
struct SleepingLoop final : detail::Sleeper {
  void wake() noexcept override { event.signal(); }
  Event event;
};

// How many messages a publisher sends to a reader that keeps looking before it stops fencing.
inline int rings_before_skipping() {
  static const int count = [] {
    int rings = 0;
    for (detail::AdaptiveFence fence; !fence.is_skipping(); fence.separate()) ++rings;
    return rings;
  }();
  return count;
}

enum class Fencing : std::uint8_t { on, about_to_stop, skipped };

// Brings a new publisher to `fencing`, before the threads start.
void warm_up(Fencing fencing, auto publish) {
  if (fencing == Fencing::on) return;
  for (int left = rings_before_skipping() - (fencing == Fencing::about_to_stop ? 1 : 0); left != 0; --left) publish();
}

// The shape of libuv's async handle, whose send begins with an unordered look at `pending`.
class AsyncHandle {
 public:
  void send() noexcept {
    if (!pending_.load(std::memory_order_relaxed) && !pending_.exchange(true)) descriptor_.signal();
  }
  void wait() {
    descriptor_.wait();
    pending_.exchange(false);
  }

 private:
  Atomic<bool> pending_{false};
  Event descriptor_;
};

}  // namespace rondo::model
