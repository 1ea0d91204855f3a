#include <rondo/detail/wait.hpp>
#include <rondo/timers.hpp>

#include "loop.hpp"

namespace rondo {
namespace detail {
namespace {

// Null if the handle is empty or its loop has ended.
template <class Node>
Loop* loop_of(const Ref<Node>& node, std::string_view operation) {
  return node && owner_is_running(node->owner, operation) ? &Loop::current() : nullptr;
}

}  // namespace

void start_immediate(Scheduled& immediate) noexcept { Loop::current().immediates.start(immediate); }

void start_timer(TimerNode& timer, std::chrono::nanoseconds delay, bool repeats) {
  timer.delay = delay.count();
  timer.repeats = repeats;
  Loop::current().timers.start(timer);
}

Promise<void> sleep(const char* operation, std::chrono::nanoseconds delay, const std::stop_token& token, Site site) {
  return wait_for<void>(operation, token, [&](auto resolve) {
    return [timer = make_timer(std::move(resolve), delay, false, site)] { timer.cancel(); };
  });
}

}  // namespace detail

Promise<void> sleep_until(time_point time, const std::stop_token& token, detail::Site site) {
  detail::require_loop("sleep_until");
  const time_point start = now();
  // A timer that is due at once could run again and again in one timer pass.
  if (time <= start && !token.stop_requested()) return yield(token, site);
  return detail::sleep("sleep_until", std::min(std::max(time, start) - start, detail::longest_delay), token, site);
}

Promise<void> yield(const std::stop_token& token, detail::Site site) {
  return detail::wait_for<void>("yield", token, [&](auto resolve) {
    return [immediate = set_immediate(std::move(resolve), site)] { immediate.cancel(); };
  });
}

void Immediate::cancel() const {
  if (auto* loop = detail::loop_of(node_, "Immediate::cancel")) loop->immediates.cancel(*node_);
}

const Immediate& Immediate::ref() const {
  if (auto* loop = detail::loop_of(node_, "Immediate::ref")) loop->immediates.set_ref(*node_, true);
  return *this;
}

const Immediate& Immediate::unref() const {
  if (auto* loop = detail::loop_of(node_, "Immediate::unref")) loop->immediates.set_ref(*node_, false);
  return *this;
}

bool Immediate::has_ref() const { return detail::loop_of(node_, "Immediate::has_ref") != nullptr && node_->has_ref; }

void Timer::cancel() const {
  if (auto* loop = detail::loop_of(node_, "Timer::cancel")) loop->timers.cancel(*node_);
}

const Timer& Timer::refresh() const {
  if (auto* loop = detail::loop_of(node_, "Timer::refresh")) loop->timers.start(*node_);
  return *this;
}

const Timer& Timer::ref() const {
  if (auto* loop = detail::loop_of(node_, "Timer::ref")) loop->timers.set_ref(*node_, true);
  return *this;
}

const Timer& Timer::unref() const {
  if (auto* loop = detail::loop_of(node_, "Timer::unref")) loop->timers.set_ref(*node_, false);
  return *this;
}

bool Timer::has_ref() const { return detail::loop_of(node_, "Timer::has_ref") != nullptr && node_->has_ref; }

}  // namespace rondo
