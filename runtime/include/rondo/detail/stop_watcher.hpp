// The one way that an operation hears of its stop token.
#pragma once

#include <rondo/detail/callback.hpp>
#include <stop_token>
#include <utility>

namespace rondo::detail {

// Calls `on_stop` at most once, on the loop that set it: inside request_stop() if that is called on the same loop,
// and in a poll phase otherwise. It is never called inside watch(), nor after reset() or the destructor, and it may
// destroy the watcher. It must not throw.
class StopWatcher {
 public:
  StopWatcher() = default;
  StopWatcher(StopWatcher&& other) noexcept : watch_(std::exchange(other.watch_, nullptr)) {}
  StopWatcher& operator=(StopWatcher other) noexcept {
    std::swap(watch_, other.watch_);
    return *this;
  }
  ~StopWatcher() { reset(); }

  // Costs nothing for a token that can never be stopped.
  template <class F>
  void watch(const std::stop_token& token, F&& on_stop) {
    if (token.stop_possible()) start(token, std::forward<F>(on_stop));
  }

  void reset() noexcept {
    if (watch_ != nullptr) end();
  }

 private:
  class Watch;

  void start(const std::stop_token& token, Task on_stop);
  void end() noexcept;

  Watch* watch_ = nullptr;
};

}  // namespace rondo::detail
