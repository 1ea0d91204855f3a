// Immediates, timers and sleeping. Handles are cheap to copy, and dropping one cancels nothing.
#pragma once

#include <chrono>
#include <concepts>
#include <rondo/detail/scheduled.hpp>
#include <rondo/promise.hpp>
#include <stop_token>
#include <type_traits>
#include <utility>

namespace rondo {

class Immediate {
 public:
  using bound_to_loop = std::true_type;

  // An empty handle, whose calls do nothing.
  Immediate() = default;
  explicit Immediate(detail::Ref<detail::Scheduled> node) noexcept : node_(std::move(node)) {}

  void cancel() const;
  // An unref'd immediate neither keeps the loop alive nor keeps it from sleeping.
  const Immediate& ref() const;
  const Immediate& unref() const;
  [[nodiscard]] bool has_ref() const;

 private:
  detail::Ref<detail::Scheduled> node_;
};

class Timer {
 public:
  using bound_to_loop = std::true_type;

  // An empty handle, whose calls do nothing.
  Timer() = default;
  explicit Timer(detail::Ref<detail::TimerNode> node) noexcept : node_(std::move(node)) {}

  void cancel() const;
  // Starts the delay again from now, also for a timeout that has fired. A cancelled timer stays cancelled.
  const Timer& refresh() const;
  // An unref'd timer does not keep the loop alive.
  const Timer& ref() const;
  const Timer& unref() const;
  [[nodiscard]] bool has_ref() const;

 private:
  detail::Ref<detail::TimerNode> node_;
};

namespace detail {

template <class F>
concept TimerCallback = std::invocable<std::decay_t<F>&> || std::invocable<std::decay_t<F>&, Timer&>;

template <class F>
auto as_timer_callback(F&& function) {
  if constexpr (std::invocable<std::decay_t<F>&>) {
    return [callback = as_storable(std::forward<F>(function))](TimerNode&) mutable { callback(); };
  } else {
    return [callback = as_storable<Timer&>(std::forward<F>(function))](TimerNode& node) mutable {
      Timer own{Ref(node)};
      callback(own);
    };
  }
}

template <class F>
Timer make_timer(F&& function, std::chrono::nanoseconds delay, bool repeats, Site site) {
  require_loop(repeats ? "set_interval" : "set_timeout");
  Ref<TimerNode> node = make_scheduled<TimerNode>(as_timer_callback(std::forward<F>(function)), site);
  start_timer(*node, delay, repeats);
  return Timer(std::move(node));
}

Promise<void> sleep(const char* operation, std::chrono::nanoseconds delay, const std::stop_token& token, Site site);

}  // namespace detail

// Runs `callback` in the next check phase.
template <std::invocable F>
Immediate set_immediate(F&& callback, detail::Site site = detail::Site::current()) {
  detail::require_loop("set_immediate");
  auto node = detail::make_scheduled<detail::Scheduled>(
      [call = detail::as_storable(std::forward<F>(callback))](detail::Scheduled&) mutable { call(); }, site);
  detail::start_immediate(*node);
  return Immediate(std::move(node));
}

// Runs `callback` once, no sooner than `delay` or 1 ms from now. It takes nothing, or its own Timer&.
template <detail::TimerCallback F, class Rep, class Period>
Timer set_timeout(F&& callback, std::chrono::duration<Rep, Period> delay, detail::Site site = detail::Site::current()) {
  return detail::make_timer(std::forward<F>(callback), detail::to_delay(delay), false, site);
}

// Runs `callback` at each multiple of `period` from now, skipping those that the loop was too busy for.
template <detail::TimerCallback F, class Rep, class Period>
Timer set_interval(F&& callback, std::chrono::duration<Rep, Period> period,
                   detail::Site site = detail::Site::current()) {
  return detail::make_timer(std::forward<F>(callback), detail::to_delay(period), true, site);
}

template <class Rep, class Period>
Promise<void> sleep_for(std::chrono::duration<Rep, Period> delay, const std::stop_token& token = {},
                        detail::Site site = detail::Site::current()) {
  return detail::sleep("sleep_for", detail::to_delay(delay), token, site);
}

// Unlike sleep_for(), it has no floor of 1 ms. For a time that has passed, it resolves in the next check phase.
Promise<void> sleep_until(time_point time, const std::stop_token& token = {},
                          detail::Site site = detail::Site::current());

// Resolves in the next check phase.
Promise<void> yield(const std::stop_token& token = {}, detail::Site site = detail::Site::current());

}  // namespace rondo
