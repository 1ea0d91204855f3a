#include <rondo/cancellation.hpp>
#include <rondo/detail/platform.hpp>
#include <string>

namespace rondo {
namespace detail {

std::exception_ptr timeout_after(std::chrono::nanoseconds limit, Site site) noexcept {
  const auto milliseconds = std::chrono::ceil<std::chrono::milliseconds>(limit).count();
  return make_failure(errc::timed_out, [&] {
    return "with_timeout at " + to_string(site) + " gave up after " + std::to_string(milliseconds) + " ms";
  });
}

// A failure that no join() has received is an unhandled rejection.
GroupState::~GroupState() {
  if (!failure || failure_seen || owner() != current_loop_id || is_cancellation(failure)) return;
  try {
    rejected(failure);
  } catch (const std::bad_alloc&) {
    defer_to_pending_phase([unseen = failure] { current_loop->report_uncaught(unseen, "unhandled rejection"); }, {});
  }
}

// On a copy, since what it stops may destroy the group.
void GroupState::request_stop() const { std::stop_source(stop).request_stop(); }

void GroupState::finish_task(const std::exception_ptr& outcome) {
  // A real failure outranks the cancellations that came before it.
  if (outcome && (!failure || (is_cancellation(failure) && !is_cancellation(outcome)))) {
    failure = outcome;
    failure_seen = false;
    request_stop();
  }
  if (--running == 0) settle_joiners();
}

void GroupState::settle_joiners() {
  failure_seen |= !joiners.empty();
  failure ? joiners.reject_all(failure) : joiners.resolve_all();
}

void GroupState::on_last_handle() noexcept {
  if (joiners.empty()) request_stop();
}

}  // namespace detail

TaskGroup::TaskGroup(const std::stop_token& outer) {
  detail::require_loop("TaskGroup");
  state_ = detail::Handle(*detail::make_ref<detail::GroupState>());
  if (outer.stop_requested()) state_->request_stop();
  state_->outer_watcher.watch(outer, [&group = *state_] { group.request_stop(); });
}

Promise<void> TaskGroup::join(const std::stop_token& token) {
  detail::GroupState& group = state_.on_its_loop("TaskGroup::join");
  Promise<void> joined = group.joiners.add(std::make_unique<detail::WaiterFor<void>>(), token,
                                           [&group](auto& /*joiner*/) { group.request_stop(); });
  if (group.running == 0) group.settle_joiners();
  return joined;
}

}  // namespace rondo
