#include "watchdog.hpp"

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <rondo/error.hpp>

#include "symbols.hpp"

namespace rondo {
namespace detail {
namespace {

constexpr std::chrono::nanoseconds shortest_period = std::chrono::milliseconds(1);
constexpr std::chrono::nanoseconds longest_period = std::chrono::seconds(1);
constexpr int looks_per_limit = 5;
constexpr const char* stall_without_memory = "rondo: a loop is blocked, and there is no memory to say more\n";

constinit thread_local bool is_watchdog_thread = false;

#if defined(__SANITIZE_THREAD__)
constexpr bool has_thread_sanitizer = true;
#elif defined(__has_feature)
constexpr bool has_thread_sanitizer = __has_feature(thread_sanitizer);
#else
constexpr bool has_thread_sanitizer = false;
#endif

void deliver(const perf::StallReports& reports, const perf::Stall& stall) noexcept {
  try {
    if (reports.handler) return reports.handler(stall);
  } catch (...) {
    std::fprintf(stderr, "rondo: the stall handler failed: %s\n", text_of(std::current_exception()));
  }
  try {
    std::fprintf(stderr, "rondo: %s\n", perf::to_string(stall).c_str());
  } catch (const std::bad_alloc&) {
    std::fputs(stall_without_memory, stderr);
  }
}

StallTracker::Look look_at(const LoopRecord& loop) noexcept {
  const Activity& activity = loop.view.activity();
  return {.progress = std::accumulate(activity.callbacks.begin(), activity.callbacks.end(),
                                      activity.turns.get() + loop.sleep_edges()),
          .ticks = activity.ticks_begun,
          .microtasks = activity.microtasks_begun,
          .asleep = loop.is_asleep()};
}

bool stall_goes_on(perf::Stall::Kind kind, const StallTracker::Look& then, const StallTracker::Look& now) noexcept {
  const bool same_step = now.ticks == then.ticks && now.microtasks == then.microtasks;
  return now.progress == then.progress && (same_step || kind != perf::Stall::Kind::long_callback);
}

void halt_watchdog() {
  Watchdog::Lock lock(registry().mutex);
  watchdog().halt(lock);
}

void resume_watchdog() {
  const Watchdog::Lock lock(registry().mutex);
  watchdog().resume();
}

}  // namespace

void Watchdog::configure(perf::StallReports reports) {
  // Declared first, so that the old handler is destroyed without the mutex.
  std::shared_ptr<const perf::StallReports> other = std::make_shared<perf::StallReports>(std::move(reports));
  Lock lock(registry().mutex);
  reports_.swap(other);
  enabled_.store(reports_->enabled);
  for (const LoopRecord& loop : registry().loops) attend_to(loop);
  if (!is_watchdog_thread) changed_.wait(lock, [&] { return reporting_with_ != other.get(); });
}

Watchdog::Duration Watchdog::period_for(const LoopRecord& loop) const noexcept {
  const Duration most = observation.times.load() ? LoopRecord::delay_sampling : longest_period;
  return detects_stalls(loop) ? std::clamp(loop.stall_limit / looks_per_limit, shortest_period, most) : most;
}

void Watchdog::attend_to(const LoopRecord& loop) noexcept {
  if (!watches(loop) || halts_ != 0) return;
  stirred_ = true;
  const bool was_parked = parked_.exchange(false);
  if (!thread_.joinable()) {
    period_ = period_for(loop);
    start();
  } else if (was_parked || period_for(loop) < period_) {
    period_ = period_for(loop);
    changed_.notify_all();
  }
}

void Watchdog::start() noexcept {
  // The thread inherits this mask, and so never takes a signal that the program waits for elsewhere.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  try {
    thread_ = start_thread("rondo watchdog", [this] { run(); });
    if (!std::exchange(has_started_, true)) {
      std::atexit(halt_watchdog);
      // This late, so that it comes before the handlers that take Rondo's other mutexes, which a report may need.
      pthread_atfork(halt_watchdog, resume_watchdog, nullptr);
    }
  } catch (const std::exception& error) {
    if (!std::exchange(has_complained_, true)) std::fprintf(stderr, "rondo: stalls go unreported: %s\n", error.what());
  }
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

void Watchdog::halt(Lock& lock) noexcept {
  ++halts_;
  if (!thread_.joinable() || is_watchdog_thread) return;  // a handler may fork or exit
  Thread ending = std::move(thread_);
  changed_.notify_all();
  lock.unlock();
  ending.join();
  lock.lock();
}

void Watchdog::resume() noexcept {
  --halts_;
  for (const LoopRecord& loop : registry().loops) attend_to(loop);
}

// The thread starts again when a loop starts or wakes, so a child that only calls exec never has it.
void Watchdog::resume_in_child() noexcept {
  std::construct_at(&changed_);           // its waiters stayed in the parent
  halts_ = has_thread_sanitizer ? 1 : 0;  // which kills a child that starts a thread, if the parent had others
  parked_.store(true);
}

void Watchdog::run() {
  is_watchdog_thread = true;
  Lock lock(registry().mutex);
  for (Duration before = steady_time(); halts_ == 0; rest(lock)) {
    const Duration now = steady_time();
    const Duration elapsed = now - std::exchange(before, now);
    // A look that is this late was suspended, and most likely the loops were too.
    const Duration watched = elapsed > 2 * period_ ? period_ : elapsed;
    try {
      report(lock, look(now, watched));
    } catch (const std::bad_alloc&) {
      std::fputs(stall_without_memory, stderr);
    }
  }
}

std::vector<Watchdog::FoundStall> Watchdog::look(Duration now, Duration watched) {
  const bool samples = observation.times.load() && now >= next_sample_;
  if (samples) next_sample_ = now + LoopRecord::delay_sampling;

  std::vector<FoundStall> stalls;
  std::optional<Duration> period;
  for (LoopRecord& loop : registry().loops) {
    if (!watches(loop)) continue;
    period = std::min(period.value_or(longest_period), period_for(loop));
    if (samples) loop.sample_delay(now);
    if (!detects_stalls(loop)) continue;

    const Activity& activity = loop.view.activity();
    const Phase phase = activity.phase;
    const Site site = activity.running;
    StallTracker::Look seen = look_at(loop);
    seen.time = now;
    seen.watched = watched;
    // From here, a loop that spins for messages looks like one that is blocked.
    const Duration spin = phase == Phase::poll ? loop.view.settings().spin_interval : Duration();
    const Duration limit = loop.stall_limit + std::clamp(spin, Duration(), Duration::max() - loop.stall_limit);
    if (std::optional<perf::Stall> stall = loop.tracker.consider(seen, limit, reports_->interval)) {
      stall->loop = loop.view.settings().name;
      stall->phase = phase;
      stall->site = site;
      stall->is_in_pool = loop.is_in_pool;
      stalls.push_back({.stall = std::move(*stall), .thread = loop.thread, .seen = seen});
    }
  }
  period_ = period.value_or(period_);
  return stalls;
}

void Watchdog::add_stack(FoundStall& found) noexcept try {
  StackSample sample = sample_stack(found.thread);
  const auto has_moved_on = [&](const LoopRecord& loop) {
    return loop.thread.id != found.thread.id || !stall_goes_on(found.stall.kind, found.seen, look_at(loop));
  };
  if (const Lock lock(registry().mutex); registry().loops.visit_while(has_moved_on)) {
    sample = {.why_no_stack = "the stall has ended"};  // and the sample may be of innocent code
  }
  found.stall.is_blocked_in_kernel = sample.is_blocked_in_kernel;
  found.stall.why_no_stack = std::move(sample.why_no_stack);
  found.stall.stack = frames_at(sample.addresses);
} catch (const std::bad_alloc&) {
  return;  // a report without a stack is still of use
}

void Watchdog::report(Lock& lock, std::vector<FoundStall> stalls) {
  for (FoundStall& found : stalls) {
    std::shared_ptr<const perf::StallReports> reports = reports_;
    reporting_with_ = reports.get();
    lock.unlock();
    if (reports->enabled && reports->stacks) add_stack(found);
    if (reports->enabled) deliver(*reports, found.stall);
    reports.reset();
    lock.lock();
    reporting_with_ = nullptr;
    changed_.notify_all();
  }
}

bool Watchdog::any_loop_stirred() noexcept {
  bool stirred = std::exchange(stirred_, false);
  for (LoopRecord& loop : registry().loops) {
    const std::uint64_t edges = loop.sleep_edges();
    const bool slept_on = std::exchange(loop.sleep_edges_seen, edges) == edges && edges % 2 != 0;
    stirred |= watches(loop) && !slept_on;
  }
  return stirred;
}

void Watchdog::rest(Lock& lock) {
  if (halts_ != 0) return;
  parked_.store(true);
  if (any_loop_stirred()) {
    parked_.store(false);
    changed_.wait_for(lock, period_);
  } else {
    changed_.wait(lock, [this] { return !parked_.load() || halts_ != 0; });
  }
}

}  // namespace detail

void perf::set_stall_reports(StallReports reports) { detail::watchdog().configure(std::move(reports)); }

}  // namespace rondo
