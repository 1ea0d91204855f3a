// After every callback: all ticks, then all microtasks, again until both are empty, then unhandled rejections.
#include <rondo/detail/promise_state.hpp>
#include <string>

#include "loop.hpp"

namespace rondo::detail {
namespace {

// The drain is compiled twice, so that a loop with no tracing and no limit on ticks pays for neither.
template <bool Watched>
RONDO_ALWAYS_INLINE inline void run_step(LoopCore& loop, StepKind kind, Site site, auto step) noexcept {
  loop.running = site;
  if (Watched && observation.traces) observation.observer->on_step_begin(kind);
  step();
  if (Watched && observation.traces) observation.observer->on_step_end();
}

template <bool Watched>
RONDO_ALWAYS_INLINE inline void run_one_tick(LoopCore& loop) noexcept {
  SitedTask& tick = loop.ticks.front();
  if constexpr (Watched) static_cast<Loop&>(loop).running_tick = &tick;
  run_step<Watched>(loop, StepKind::tick, tick.site, [&] {
    try {
      tick.task();
    } catch (...) {
      loop.report_uncaught(std::current_exception());
    }
    loop.ticks.pop_front();
    if constexpr (Watched) static_cast<Loop&>(loop).running_tick = nullptr;
  });
}

// The ticks that one generation queues, directly or through microtasks, are the next generation.
void run_limited_ticks(Loop& loop, std::size_t& generation) noexcept {
  while (!loop.ticks.empty() && !loop.is_ending()) {
    if (loop.options.max_tick_depth != 0 && ++generation > loop.options.max_tick_depth) {
      const auto what = [&loop, site = loop.ticks.front().site] {
        return "next_tick at " + to_string(site) + " made a chain longer than max_tick_depth (" +
               std::to_string(loop.options.max_tick_depth) +
               "), which starves timers and I/O; continue with set_immediate instead";
      };
      loop.ticks.clear();
      loop.running = Site();
      generation = 0;
      return loop.report_uncaught(make_failure(errc::queue_full, what));
    }
    for (std::size_t left = loop.ticks.size(); left != 0 && !loop.is_ending(); --left) {
      ++loop.ticks_begun;
      run_one_tick<true>(loop);
    }
  }
}

// Out of line, so that a drain with only a microtask or two saves few registers.
[[gnu::noinline]] void run_ticks(Loop& loop) noexcept {
  for (std::uint64_t begun = loop.ticks_begun; !loop.ticks.empty() && !loop.is_ending();) {
    loop.ticks_begun = ++begun;
    run_one_tick<false>(loop);
  }
}

[[gnu::noinline]] void report_unhandled(LoopCore& loop) noexcept {
  for (std::size_t left = loop.rejections.size(); left != 0 && !loop.rejections.empty() && !loop.is_ending(); --left) {
    PromiseCore& promise = loop.rejections.pop();
    loop.running = Site();
    if (!promise.is_handled()) loop.report_uncaught(promise.error(), "unhandled rejection");
    promise.release_rejection();
  }
}

template <bool Watched>
RONDO_ALWAYS_INLINE inline void drain_queues(Loop& loop) noexcept {
  [[maybe_unused]] std::size_t generation = 0;
  do {
    if (!loop.ticks.empty()) Watched ? run_limited_ticks(loop, generation) : run_ticks(loop);
    for (std::uint64_t begun = loop.microtasks_begun; !loop.microtasks.empty() && !loop.is_ending();) {
      Microtask& microtask = loop.microtasks.pop();
      loop.microtasks_begun = ++begun;
      run_step<Watched>(loop, StepKind::microtask, microtask.site,
                        [&] { microtask.action(microtask, Disposition::run); });
    }
    if (!loop.ticks.empty()) continue;
    if (loop.rejections.empty()) [[likely]] {
      return;
    }
    report_unhandled(loop);
  } while (!loop.is_ending());
}

[[gnu::noinline]] void drain_watched(Loop& loop) noexcept { drain_queues<true>(loop); }

}  // namespace

void LoopCore::drain() noexcept {
  auto& loop = static_cast<Loop&>(*this);
  loop.is_watched ? drain_watched(loop) : drain_queues<false>(loop);
}

void LoopCore::end_traced_callback() noexcept {
  observation.observer->on_step_end();
  drain();
}

void LoopCore::report_uncaught(std::exception_ptr failure) noexcept {
  report_uncaught(std::move(failure), "uncaught exception");
}

void LoopCore::report_uncaught(std::exception_ptr failure, LazyText kind) noexcept {
  auto& loop = static_cast<Loop&>(*this);
  const ContextScope no_context;
  if (!loop.options.on_unhandled) return loop.fail(std::move(failure), std::move(kind));
  try {
    loop.options.on_unhandled(std::move(failure));
  } catch (...) {
    loop.fail(std::current_exception(), "exception from on_unhandled");
  }
}

}  // namespace rondo::detail
