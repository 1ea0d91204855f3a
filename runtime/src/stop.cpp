#include <algorithm>
#include <list>
#include <rondo/detail/stop_watcher.hpp>
#include <rondo/loop.hpp>
#include <rondo/stop.hpp>

namespace rondo {
namespace detail {
namespace {

// One loop's waits. Most tokens are never stopped, so waits whose promises nobody holds, such as those that lost a
// race(), are swept out whenever the list has doubled.
class StopWaits {
 public:
  Promise<void> add(const std::stop_token& token, const std::stop_token& cancel) {
    if (waits_.size() >= sweep_at_) sweep();
    std::list<Wait> added(1);  // apart, so that a lack of memory leaves nothing half made
    const auto wait = added.begin();
    wait->on_stop.watch(token, [this, wait] { remove(wait).resolve(); });
    wait->on_cancel.watch(cancel, [this, wait] { remove(wait).reject(cancellation_of("wait_stop")); });
    Promise<void> promise = wait->make_promise();
    waits_.splice(waits_.end(), added);
    return promise;
  }

 private:
  struct SweptState : ResolverState<void> {
    using ResolverState::has_consumers;
    using ResolverState::ResolverState;
  };

  struct Wait {
    Promise<void> make_promise() {
      state = State<void>::create<SweptState>();
      resolver = Resolver<void>(Producer<void>::adopt(state));
      return PromiseAccess::adopt<void>(state);
    }

    SweptState* state = nullptr;  // the resolver keeps it
    Resolver<void> resolver;
    StopWatcher on_stop;
    StopWatcher on_cancel;
  };

  Resolver<void> remove(std::list<Wait>::iterator wait) {
    Resolver<void> resolver = std::move(wait->resolver);
    waits_.erase(wait);
    return resolver;
  }

  void sweep() {
    waits_.remove_if([](const Wait& wait) { return !wait.state->has_consumers(); });
    sweep_at_ = std::max(first_sweep, 2 * waits_.size());
  }

  static constexpr std::size_t first_sweep = 64;

  std::list<Wait> waits_;
  std::size_t sweep_at_ = first_sweep;
};

}  // namespace
}  // namespace detail

Promise<void> wait_stop(const std::stop_token& token, const std::stop_token& cancel) {
  detail::require_loop("wait_stop");
  if (token.stop_requested()) return resolved();
  if (cancel.stop_requested()) return rejected(detail::cancellation_of("wait_stop"));
  return loop_local<detail::StopWaits>().add(token, cancel);
}

}  // namespace rondo
