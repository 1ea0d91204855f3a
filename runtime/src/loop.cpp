#include "loop.hpp"

#include <string>

namespace rondo::detail {

Loop::Loop(std::shared_ptr<LoopLink> shared, LoopOptions chosen)
    : LoopCore(std::move(shared)), options(std::move(chosen)), clock(options.virtual_time), timers(clock) {
  // A real trip through the queue now and then lets terminate() reach an endless chain of awaits.
  constexpr Shortcuts awaits_between_suspensions = 255;
  shortcuts_per_resume = options.await_shortcut ? awaits_between_suspensions : 0;
  pending_callbacks.reserve();  // deferring cannot throw
  close_callbacks.reserve();
}

void Loop::announce() {
  if (observation.observer != nullptr) observation.observer->on_loop_start(*this);
}

LoopOutcome Loop::run(Task main) {
  enter(Phase::main);
  dispatch({}, main);
  if (goes_on()) run_timers();
  while (goes_on()) run_turn();
  if (is_ending()) {
    exit(link->imposed_code.load());
  } else if (unfinished_main != nullptr) {
    outcome_.stuck = where_main_waits();
    exit(exit_code_stuck);
  }
  if (observation.observer != nullptr) observation.observer->on_loop_end();
  shut_down();
  return std::move(outcome_);
}

bool Loop::goes_on() noexcept {
  if (is_ending()) return false;
  if (ends_after_mail_ && !has_mail()) {
    exit(0);
    return false;
  }
  return is_held() || sources.any_owes_callback() || !unread_mail_.empty() || !link->try_close();
}

void Loop::run_turn() {
  ++turns;
  slice.restart();
  if (!pending_callbacks.empty()) run_deferred(Phase::pending, pending_callbacks);
  enter(Phase::poll);
  // A busy loop with no messages and a recent look at the kernel has nothing to do here.
  if (!has_own_work() || last_clock_read_ >= next_kernel_poll_ || has_mail() || !sources.empty()) {
    run_poll_phase();
  }
  enter(Phase::check);
  immediates.run(*this);
  if (!close_callbacks.empty()) run_deferred(Phase::close, close_callbacks);
  run_timers();
}

// What these callbacks add waits for the next turn.
void Loop::run_deferred(Phase which, Ring<SitedTask>& deferred) noexcept {
  enter(which);
  for (std::size_t left = deferred.size(); left != 0 && !is_ending(); --left) {
    SitedTask next = std::move(deferred.front());
    deferred.pop_front();
    dispatch(next.site, [&] { Task(std::move(next.task))(); });
  }
}

void Loop::run_timers() {
  enter(Phase::timers);
  last_clock_read_ = real_now();  // the one read of a busy turn
  timers.run_due(*this, clock.given(last_clock_read_));
}

void Loop::exit(int code) noexcept {
  if (!outcome_.code) outcome_.code = code;
  if (shortcuts_left != nullptr) *shortcuts_left = 0;
  link->terminate();
}

void Loop::fail(std::exception_ptr failure, LazyText kind) noexcept {
  if (!outcome_.failure) {
    outcome_.failure = std::move(failure);
    try {
      outcome_.failure_kind =
          kind.text() + (running.get().line() != 0 ? " in a callback from " + to_string(running) : "");
    } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): the failure is told without its kind
    }
  }
  exit(exit_code_failed);
}

void Loop::end_after_mail() noexcept {
  link->close();
  ends_after_mail_ = true;
}

}  // namespace rondo::detail
