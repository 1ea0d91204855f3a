// The end of a loop. loop.hpp lists the steps.
#include <rondo/runtime/cause_of_death.hpp>
#include <rondo/runtime/promise_state.hpp>

#include "loop.hpp"

namespace rondo::detail {

void Loop::shut_down() noexcept {
  const CauseOfDeath cause(outcome_.cause(options.name));
  link->close();
  link->terminate();
  running = Site();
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
  debtors.sort([](const Debtor& one, const Debtor& other) { return one.birth < other.birth; });
  const bool found = !microtasks.empty() || !rejections.empty() || !debtors.empty();
  while (true) {
    if (!microtasks.empty()) {
      Job& job = microtasks.pop();
      job.action(job, Fate::discard);
    } else if (!rejections.empty()) {
      rejections.pop().release_rejection();
    } else if (!debtors.empty()) {
      Debtor& newest = debtors.back();
      newest.abandon(newest);
    } else {
      return found;
    }
  }
}

}  // namespace rondo::detail
