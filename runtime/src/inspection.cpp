// What an observer can ask a loop about its queues.
#include "loop.hpp"

namespace rondo::detail {

QueueDepths Loop::depths() const noexcept {
  return {.timers = timers.holding(),
          .immediates = immediates.holding(),
          .resources = holding_work + holding_waits,
          .posts = link->size()};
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
