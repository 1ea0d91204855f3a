// libuv, used only as the poll phase: Rondo drives the other phases itself, so their order is the same on every
// version of libuv. There is one async handle for all wake-ups. libuv's timer counts whole milliseconds, so a timerfd
// ends the sleep for the loop's timers.
#pragma once

#include <uv.h>

#include <cstdint>
#include <rondo/detail/mailbox.hpp>
#include <rondo/detail/pinned.hpp>

#include "timer_wheel.hpp"

namespace rondo::detail {

class Poller final : public Alarm, Pinned {
 public:
  // Throws if the process is out of descriptors.
  Poller();
  // The mailbox is closed by now, and every other handle is closing.
  ~Poller();

  uv_loop_t& uv() noexcept { return loop_; }

  // Runs the I/O callbacks that are ready. True if there were any.
  bool poll() noexcept;
  // The same, after waiting up to `timeout` nanoseconds, rounded up to milliseconds, for I/O or a wake-up.
  bool wait(std::int64_t timeout) noexcept;

  // Ends a wait at `time` on the steady clock, or sooner. False if there is no descriptor to be had for that.
  [[nodiscard]] bool wake_at(std::int64_t time) noexcept;

  // From a libuv callback. Without it, libuv may go on to block although the callback has made work.
  void interrupt() noexcept {
    interrupted_ = true;
    uv_stop(&loop_);
  }

  // Waits for the outstanding requests and the closing handles. False if there were none.
  bool finish_requests() noexcept;

  void ring() noexcept override;

 private:
  [[nodiscard]] bool open_timerfd() noexcept;
  [[nodiscard]] bool wait_outside_libuv() noexcept;
  [[nodiscard]] bool shares_senders_cpu() const noexcept;

  uv_loop_t loop_{};
  uv_async_t wake_{};
  uv_timer_t timeout_{};
  uv_poll_t timerfd_watch_{};
  int timerfd_ = -1;  // made for the first sleep with a timer
  std::int64_t timerfd_due_ = never;
  bool interrupted_ = false;
  bool was_rung_from_here_ = false;  // since the last wait began
  // Hints about the latest sender.
  Atomic<int> senders_cpu_{-1};
  Atomic<bool> sender_is_inside_{false};
};

}  // namespace rondo::detail
