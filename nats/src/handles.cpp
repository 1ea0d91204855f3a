#include "handles.hpp"

#include <rondo/detail/stop_watcher.hpp>
#include <rondo/loop_handle.hpp>

namespace rondo::nats::detail {

Promise<void> wait_until(const Promise<void>& event, const char* operation, const std::stop_token& token) {
  struct Waiter {
    void settle(const std::exception_ptr& failure) {
      failure ? resolver.reject(failure) : resolver.resolve();
      hold.reset();
    }
    Resolver<void> resolver;
    KeepAlive hold = keep_alive();
    StopWatcher watcher;
  };
  if (token.stop_requested()) return rejected<void>(cancellation_of(operation));
  auto [promise, resolver] = make_promise();
  try {
    const auto waiter = std::make_shared<Waiter>();
    waiter->resolver = resolver;
    waiter->watcher.watch(token, [&stopped = *waiter, operation] { stopped.settle(cancellation_of(operation)); });
    const auto wake = [waiter](const std::exception_ptr& failure = nullptr) { waiter->settle(failure); };
    event.then(wake, wake);
  } catch (...) {
    resolver.reject(std::current_exception());
  }
  return std::move(promise);
}

}  // namespace rondo::nats::detail
