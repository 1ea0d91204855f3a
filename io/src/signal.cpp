// Catching signals on a loop.
//
//  - A loop has one watch for each signal, from its first wait until the loop ends or its last wait is cancelled.
//  - A signal that comes while the watch has no wait is remembered, once, for the next.
//  - The process's own handler is put back when the last watch of any loop has gone.
#include <uv.h>

#include <array>
#include <map>
#include <mutex>
#include <rondo/detail/platform.hpp>
#include <rondo/detail/resource.hpp>
#include <rondo/detail/wait_queue.hpp>
#include <rondo/loop.hpp>
#include <rondo/signal.hpp>
#include <string>

#include "uv_handle.hpp"

namespace rondo {
namespace detail {
namespace {

// libuv leaves a signal at SIG_DFL when its last watcher stops. This puts back what the host had, for all loops.
class BorrowedSignals {
 public:
  int start(uv_signal_t& handle, uv_signal_cb on_signal, int number) {
    if (number <= 0 || number >= NSIG) return UV_EINVAL;
    const std::scoped_lock lock(mutex_);
    Saved& saved = saved_[number];
    if (saved.watchers == 0) sigaction(number, nullptr, &saved.hosts_action);
    const int status = uv_signal_start(&handle, on_signal, number);
    if (status == 0) ++saved.watchers;
    return status;
  }

  void stop(uv_signal_t& handle) noexcept {
    const int number = handle.signum;
    if (number == 0) return;  // it never started
    const std::scoped_lock lock(mutex_);
    uv_signal_stop(&handle);
    Saved& saved = saved_[number];
    if (--saved.watchers == 0) sigaction(number, &saved.hosts_action, nullptr);
  }

 private:
  struct Saved {
    int watchers = 0;
    struct sigaction hosts_action{};
  };

  std::mutex mutex_;
  std::array<Saved, NSIG> saved_{};
};

constinit BorrowedSignals borrowed_signals;

// One loop's catching of one signal. It holds the loop only while somebody waits.
class SignalWatch final : public Resource {
 public:
  SignalWatch() : Resource(Nature::wait) { set_busy(false); }

  [[nodiscard]] std::string_view kind() const noexcept override { return "wait_signal"; }

  // Gives libuv's status.
  int start(int number, Site site) {
    if (const int status = uv_signal_init(&uv_loop_of_this_thread(), &handle_); status < 0) return status;
    handle_.data = this;
    open(site);
    note_io();
    const auto on_signal = [](uv_signal_t* handle, int) { static_cast<SignalWatch*>(handle->data)->deliver(); };
    const int status = borrowed_signals.start(handle_, on_signal, number);
    if (status < 0) finish();
    return status;
  }

  bool take_missed() noexcept { return std::exchange(missed_, false); }

  Promise<void> wait(const std::stop_token& token) {
    Promise<void> signalled = waits_.wait("wait_signal", token, [this] { on_cancel(); });
    set_busy(true);
    cancelled_last_ = false;
    return signalled;
  }

 private:
  void on_cancel() {
    if (!waits_.empty()) return;
    set_busy(false);
    cancelled_last_ = true;
    // Not at once: code that waits with a timeout, again and again, is about to come back.
    const auto give_back = [self = Ref(*this)] {
      if (self->cancelled_last_) self->finish();
    };
    defer_to_close_phase(give_back, site());
  }

  void deliver() noexcept {
    missed_ = waits_.empty();
    set_busy(false);
    dispatch_io(site(), [this] { waits_.resolve_all(); });
  }

  void on_finish() noexcept override {
    borrowed_signals.stop(handle_);
    close_uv_handle(handle_, Ref(*this));
  }

  void on_loop_end() noexcept override { waits_.clear(); }

  uv_signal_t handle_{};
  Waiters<void> waits_;
  bool missed_ = false;  // it came while nobody waited
  bool cancelled_last_ = false;
};

}  // namespace
}  // namespace detail

Promise<void> wait_signal(int number, const std::stop_token& token, detail::Site site) {
  using detail::SignalWatch;
  constexpr const char* operation = "wait_signal";
  detail::require_loop(operation);
  if (token.stop_requested()) return rejected(detail::cancellation_of(operation));

  auto& watch = loop_local<std::map<int, detail::Ref<SignalWatch>>>()[number];
  if (!watch || !watch->is_open()) {
    watch = detail::make_ref<SignalWatch>();
    if (const int status = watch->start(number, site); status < 0) {
      return rejected(detail::make_uv_failure(status, "wait_signal cannot catch signal " + std::to_string(number)));
    }
  }
  return watch->take_missed() ? resolved() : watch->wait(token);
}

}  // namespace rondo
