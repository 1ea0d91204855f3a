// The poll phase: waiting for work if there is none, then I/O callbacks, posted tasks and messages.
#include <algorithm>
#include <thread>

#include "loop.hpp"

namespace rondo::detail {

void Loop::run_poll_phase() {
  if (last_batch != 0) let_work_gather();
  if (has_own_work() || has_messages() || !is_held() || ends_after_mail_) {
    poll_kernel_if_due();
  } else {
    is_timing_idleness_ = observation.times.load();
    if (is_timing_idleness_) observation.observer->on_idle_begin();
    await_work();
    stop_waiting();
  }
  if (has_mail()) deliver_mail();
  if (!sources.empty() && sources.deliver(*this)) heard_from_others_ = true;
}

// A loop that keeps up with a stream would look after every message, and each look takes a cache line from the sender.
// So after a short batch, a loop with nothing else to do pauses for a moment. After a batch of one it does not,
// so a round trip pays nothing.
void Loop::let_work_gather() noexcept {
  constexpr std::int64_t pause_per_task = 100;
  constexpr std::int64_t longest_pause = 2'000;
  constexpr std::int64_t long_batch = 128;

  const auto batch = static_cast<std::int64_t>(std::exchange(last_batch, 0));
  if (batch == 1 || batch >= long_batch || has_own_work() || !spin_policy_.is_paying()) return;
  const std::int64_t until = last_clock_read_ + std::min(batch * pause_per_task, longest_pause);
  while ((last_clock_read_ = real_now()) < until) cpu_relax();
}

bool Loop::has_messages() noexcept { return sources.any_ready() || has_mail(); }

bool Loop::poll_kernel_if_due() noexcept {
  if (last_clock_read_ < next_kernel_poll_) return false;
  next_kernel_poll_ = last_clock_read_ + std::min(options.poll_interval.count(), never - last_clock_read_);
  return poller.poll();
}

void Loop::deliver_mail() noexcept {
  heard_from_others_ = true;
  slice.restart();
  for (bool may_take_more = true; !is_ending();) {
    if (unread_mail_.empty() && may_take_more) {
      unread_mail_ = std::span(mail_).first(link->take(mail_));
      last_batch += unread_mail_.size();
      may_take_more = unread_mail_.size() == mail_.size();
    }
    if (unread_mail_.empty() || !slice.allows_step()) break;
    // Destroyed inside the callback, so that what its captures' destructors queue is drained too.
    dispatch({}, [this] { Task(std::move(unread_mail_.front()))(); });
    unread_mail_ = unread_mail_.subspan(1);
  }
  // A notice only does Rondo's own bookkeeping, so it does not count as a callback.
  while (const Ref<Notice> notice = link->next_notice()) {
    if (is_ending()) continue;
    notice->on_notice();
    if (has_queued_work()) drain();
  }
}

void Loop::stop_waiting() noexcept {
  if (std::exchange(is_asleep_, false) && observation.observer != nullptr) observation.observer->on_wake();
  if (std::exchange(is_timing_idleness_, false)) observation.observer->on_idle_end();
}

void Loop::await_work() {
  if (is_ending()) return;
  if (clock.is_virtual()) {
    note_io();
    if (poll_kernel_if_due() || (holding_work == 0 && timers.jump_to_next_deadline())) return;
    return sleep(never);
  }
  const std::int64_t wake_time = timers.wake_time();
  if (!is_worth_spinning() || !spin(wake_time)) sleep(wake_time);
}

bool Loop::is_worth_spinning() noexcept {
  const std::chrono::nanoseconds since_last_wait(last_clock_read_ - std::exchange(waiting_since_, last_clock_read_));
  const bool has_heard = std::exchange(heard_from_others_, false);
  if (last_clock_read_ < expects_work_until) return options.spin_interval.count() > 0;
  return has_heard && spin_policy_.should_spin(options.spin_interval, since_last_wait);
}

// True if there is work now.
bool Loop::spin(std::int64_t wake_time) noexcept {
  constexpr int looks_per_clock_read = 8;
  // A sender that is this late may be waiting for this very core.
  constexpr std::int64_t patience = 1'000;

  const std::int64_t began = last_clock_read_;
  while (!poll_kernel_if_due() && last_clock_read_ < wake_time) {
    for (int look = 0; look < looks_per_clock_read; ++look) {
      if (has_messages()) {
        spin_policy_.paid_off();
        return true;
      }
      cpu_relax();
    }
    if (last_clock_read_ - began >= patience) std::this_thread::yield();
    last_clock_read_ = real_now();
    // Also when a message has come meanwhile: a sleeper would have been woken for it sooner.
    if (last_clock_read_ - began >= options.spin_interval.count() && last_clock_read_ >= expects_work_until) {
      spin_policy_.wasted();
      return false;
    }
  }
  return true;
}

void Loop::sleep(std::int64_t wake_time) noexcept {
  // Memory goes back once the loop has been idle for a moment, but not often, since that can take a millisecond.
  constexpr std::int64_t idle_before_release = 100'000'000;
  constexpr std::int64_t least_between_releases = 1'000'000'000;
  constexpr std::int64_t most_between_releases = 10'000'000'000;
  constexpr std::size_t large_heap = std::size_t{8} << 20U;

  std::int64_t now = real_now();
  const std::int64_t idle_since = now;
  std::int64_t release_time =
      std::min(std::max(now + idle_before_release, last_memory_release_ + least_between_releases),
               std::max(last_memory_release_, started_) + most_between_releases);
  while (now < wake_time && sources.park_all()) {
    if (now >= release_time) {
      release_idle_memory();
      now = last_memory_release_ = real_now();
      // What other threads free comes back only when this one looks, so a large heap is looked at again.
      const std::int64_t pause = std::clamp(now - idle_since, least_between_releases, most_between_releases);
      release_time = thread_heap_size() > large_heap ? now + pause : never;
      continue;
    }
    if (!link->try_sleep(poller)) break;
    next_kernel_poll_ = now + std::min(options.poll_interval.count(), never - now);
    ++sleeps;
    if (!std::exchange(is_asleep_, true) && observation.observer != nullptr) observation.observer->on_sleep();
    const bool is_timed = wake_time != never && poller.wake_at(wake_time);
    const std::int64_t until = is_timed ? release_time : std::min(wake_time, release_time);
    const bool had_io = poller.wait(until == never ? never : until - now);
    link->end_sleep();
    if (link->has_mail()) ++wake_ups;
    if (had_io || link->has_mail() || is_ending()) return;
    now = real_now();
    if (now >= wake_time) return;  // otherwise there is nothing to do, which is no reason for a turn
  }
  last_clock_read_ = now;
  poll_kernel_if_due();
}

}  // namespace rondo::detail
