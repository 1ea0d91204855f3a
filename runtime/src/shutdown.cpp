// The end of a loop. loop.hpp lists the steps.
#include <rondo/detail/failure_scope.hpp>
#include <rondo/detail/promise_state.hpp>

#include "loop.hpp"

namespace rondo::detail {

void Loop::shut_down() noexcept {
  const FailureScope cause(outcome_.cause(options.name));
  link->close();
  link->terminate();
  running = Site();
  for (Task& task : mail_) task.reset();
  link->discard();

  while (true) {
    if (end_resources() || poller.finish_requests() || discard_callbacks() || abandon_promises()) continue;
    if (locals.empty()) break;
    const Ref<Counted> newest = std::move(locals.back().second);
    locals.pop_back();
  }
}

bool Loop::end_resources() noexcept {
  const bool found = !resources.empty();
  while (!resources.empty()) {
    const Ref<Resource> resource(resources.back());
    resource->finish();
    resource->on_loop_end();
  }
  return found;
}

bool Loop::discard_callbacks() noexcept {
  const bool had_queued = !ticks.empty() || !pending_callbacks.empty() || !close_callbacks.empty();
  ticks.clear();
  pending_callbacks.clear();
  close_callbacks.clear();
  const bool had_immediates = immediates.cancel_all();
  return timers.cancel_all() || had_immediates || had_queued;
}

bool Loop::abandon_promises() noexcept {
  // A coroutine joins the list only when it first suspends, which is after those that it called.
  pending_producers.sort(
      [](const PendingProducer& one, const PendingProducer& other) { return one.birth < other.birth; });
  const bool found = !microtasks.empty() || !rejections.empty() || !pending_producers.empty();
  while (true) {
    if (!microtasks.empty()) {
      Microtask& microtask = microtasks.pop();
      microtask.action(microtask, Disposition::discard);
    } else if (!rejections.empty()) {
      rejections.pop().release_rejection();
    } else if (!pending_producers.empty()) {
      PendingProducer& newest = pending_producers.back();
      newest.abandon(newest);
    } else {
      return found;
    }
  }
}

}  // namespace rondo::detail
