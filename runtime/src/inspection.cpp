// What a loop can tell about its queues and its coroutines.
#include "loop.hpp"

namespace rondo::detail {

QueueDepths Loop::depths() const noexcept {
  return {.timers = timers.holding(),
          .immediates = immediates.holding(),
          .resources = holding_work + holding_waits,
          .posts = link->size()};
}

std::string Loop::where_main_waits() const noexcept try {
  constexpr int most_places = 16;  // also for coroutines that wait for each other
  std::string places;
  const PromiseCore* awaited = unfinished_main;
  for (int count = 0; awaited != nullptr && count != most_places; ++count) {
    Frame::visit_suspended([&, result = std::exchange(awaited, nullptr)](const Frame::Suspended& coroutine) {
      if (coroutine.result != result) return true;
      if (is_in_users_code(coroutine.site)) {
        places += (places.empty() ? " at " : ", which waits at ") + to_string(coroutine.site);
      }
      awaited = coroutine.awaited;
      return false;
    });
  }
  return places;
} catch (const std::bad_alloc&) {
  return {};
}

void Loop::inspect(QueueKind queue, Callback<bool(const Waiting&)> visit) {
  const auto inspect_ring = [&](Ring<SitedTask>& ring, std::string_view kind) {
    ring.visit_while(
        [&](SitedTask& task) { return &task == running_tick || visit({.kind = kind, .site = task.site}); });
  };
  switch (queue) {
    case QueueKind::ticks: return inspect_ring(ticks, "tick");
    case QueueKind::pending: return inspect_ring(pending_callbacks, "pending callback");
    case QueueKind::close: return inspect_ring(close_callbacks, "close callback");
    case QueueKind::microtasks:
      for (const Microtask* microtask = microtasks.first();
           microtask != nullptr && visit({.kind = "microtask", .site = microtask->site});) {
        microtask = microtask->next;
      }
      return;
    case QueueKind::immediates:
      return immediates.inspect([&](Scheduled& immediate) {
        return visit({.kind = "immediate", .site = immediate.site, .holds_loop = immediate.has_ref});
      });
    case QueueKind::timers:
      return timers.inspect([&, now = clock.now()](Scheduled& timer) {
        return visit({.kind = timer.repeats ? "interval" : "timeout",
                      .site = timer.site,
                      .holds_loop = timer.has_ref,
                      .due_in = std::chrono::nanoseconds(static_cast<TimerNode&>(timer).deadline - now)});
      });
    case QueueKind::coroutines:
      return Frame::visit_suspended(
          [&](const Frame::Suspended& coroutine) { return visit({.kind = "coroutine", .site = coroutine.site}); });
    case QueueKind::resources:
      resources.visit_while([&](Resource& resource) {
        return visit({.kind = resource.kind(),
                      .site = resource.site(),
                      .holds_loop = resource.holds_loop(),
                      .backlog = resource.backlog()});
      });
  }
}

}  // namespace rondo::detail
