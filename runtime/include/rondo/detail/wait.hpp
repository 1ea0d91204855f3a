// Turns "call me back" into a promise that a stop token can cancel.
#pragma once

#include <memory>
#include <rondo/detail/stop_watcher.hpp>
#include <rondo/promise.hpp>
#include <stop_token>
#include <utility>

namespace rondo::detail {

// subscribe(resolve) stores the callable `resolve`, which takes the value, to be called later. It returns a callable
// that destroys `resolve` unused, and is called on a stop. `resolve` owns the watcher, so that is never called late.
template <class T, class Subscribe>
Promise<T> wait_for(const char* operation, const std::stop_token& token, Subscribe subscribe) {
  require_loop(operation);
  if (token.stop_requested()) return rejected<T>(cancellation_of(operation));
  auto [promise, resolver] = make_promise<T>();
  if (!token.stop_possible()) {
    subscribe([resolver = std::move(resolver)](const auto&... value) { resolver.resolve(value...); });
    return std::move(promise);
  }
  auto watcher = std::make_unique<StopWatcher>();
  StopWatcher& watching = *watcher;
  auto unsubscribe = subscribe([resolver, watcher = std::move(watcher)](const auto&... value) {
    resolver.resolve(value...);
    watcher->reset();
  });
  try {
    watching.watch(token, [resolver = std::move(resolver), unsubscribe, operation] {
      resolver.reject(cancellation_of(operation));
      unsubscribe();
    });
  } catch (...) {
    promise.mark_handled();  // the caller gets the exception instead
    unsubscribe();
    throw;
  }
  return std::move(promise);
}

}  // namespace rondo::detail
