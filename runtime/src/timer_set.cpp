#include "timer_set.hpp"

#include <algorithm>
#include <utility>

namespace rondo::detail {
namespace {

using Stage = Scheduled::Stage;

// A virtual clock can get far enough for a plain sum to overflow.
std::int64_t after(std::int64_t time, std::int64_t delay) noexcept { return time + std::min(delay, never - 1 - time); }

}  // namespace

void TimerSet::enter_wheel(TimerNode& timer, std::int64_t deadline) noexcept {
  timer.retain();
  timer.stage = Stage::waiting;
  timer.deadline = deadline;
  if (timer.has_ref) ++holding_;
  wheel_->add(timer);
  next_check_ = std::min(next_check_, deadline);
}

// The caller holds a reference, and gives the timer its next stage.
void TimerSet::leave_stage(TimerNode& timer) noexcept {
  timer.unlink();
  if (timer.stage != Stage::waiting) return;
  if (timer.has_ref) --holding_;
  timer.release();
}

void TimerSet::start(TimerNode& timer) {
  if (timer.stage == Stage::cancelled) return;
  const std::int64_t now = clock_.now();
  if (!wheel_) wheel_ = std::make_unique<TimerWheel>(now);
  leave_stage(timer);
  enter_wheel(timer, after(now, timer.delay));
}

void TimerSet::cancel(TimerNode& timer) noexcept {
  const Ref<TimerNode> keep(timer);  // the callback may hold the last handle
  leave_stage(timer);
  timer.stage = Stage::cancelled;
  if (!timer.in_callback) timer.destroy_callback();
}

void TimerSet::set_ref(TimerNode& timer, bool has_ref) noexcept {
  if (std::exchange(timer.has_ref, has_ref) == has_ref || timer.stage != Stage::waiting) return;
  has_ref ? ++holding_ : --holding_;
}

void TimerSet::run_pass(LoopCore& loop, std::int64_t now) {
  // `now` stays as it is, so a timer that is set meanwhile waits for the next pass.
  while (!loop.is_ending() && wheel_->has_due(now)) {
    TimerNode& timer = wheel_->first_due();
    loop.dispatch(timer.site, [&] { fire(loop, timer); });
  }
  next_check_ = wheel_->next_check();
}

void TimerSet::fire(LoopCore& loop, TimerNode& timer) noexcept {
  const Ref<TimerNode> keep(timer);
  leave_stage(timer);
  timer.stage = Stage::idle;
  timer.in_callback = true;
  try {
    timer.call();
  } catch (...) {
    loop.report_uncaught(std::current_exception());
  }
  timer.in_callback = false;

  if (timer.stage == Stage::cancelled) return timer.destroy_callback();
  if (timer.stage == Stage::waiting) return;  // refreshed
  if (timer.repeats) {
    const std::int64_t now = clock_.now();
    enter_wheel(timer, after(now, timer.delay - ((now - timer.deadline) % timer.delay)));
  } else if (timer.shared()) {
    spent_.push_back(timer);
  }
}

std::int64_t TimerSet::wake_time() noexcept {
  if (!wheel_) return never;
  next_check_ = wheel_->next_check();
  return wheel_->first_deadline();
}

bool TimerSet::jump_to_next_deadline() {
  while (wheel_ && (next_check_ = wheel_->next_check()) != never) {
    clock_.jump_to(std::max(clock_.now(), next_check_));
    if (wheel_->has_due(clock_.now())) return true;
  }
  return false;
}

bool TimerSet::cancel_all() noexcept {
  List<Scheduled> all;
  all.splice(spent_);
  if (wheel_) wheel_->take_all(all);
  const bool found = !all.empty();
  while (!all.empty()) cancel(static_cast<TimerNode&>(all.front()));
  return found;
}

}  // namespace rondo::detail
