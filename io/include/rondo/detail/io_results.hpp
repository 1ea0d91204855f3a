// How network calls give an outcome that they know at once.
#pragma once

#include <concepts>
#include <cstddef>
#include <exception>
#include <rondo/detail/platform.hpp>
#include <rondo/promise.hpp>
#include <utility>

namespace rondo::detail {

// A writer that ignores its promises loses the connection once this much waits behind a full send buffer.
inline constexpr std::size_t most_unsent_bytes = std::size_t{256} << 20U;

inline std::exception_ptr errno_failure(int number, LazyText what) noexcept {
  return make_failure(static_cast<std::errc>(number), std::move(what));
}

template <class T>
void reject_in_pending_phase(Resolver<T> resolver, std::exception_ptr failure) {
  defer_to_pending_phase([resolver = std::move(resolver), failure = std::move(failure)] { resolver.reject(failure); },
                         current_loop->running);
}

template <class T>
Promise<T> rejected_in_pending_phase(std::exception_ptr failure) {
  auto [promise, resolver] = make_promise<T>();
  reject_in_pending_phase(std::move(resolver), std::move(failure));
  return std::move(promise);
}

// For work that has had its share of this turn. It goes on in the next, with a new one.
void continue_in_pending_phase(std::invocable auto step) noexcept {
  defer_to_pending_phase(
      [step = std::move(step)] {
        current_loop->slice.restart();
        step();
      },
      current_loop->running);
}

// For a call that did not have to wait. A caller that never has to still lets the loop turn now and then.
inline Promise<void> resolved_fairly() {
  if (current_loop->slice.allows_step()) return resolved();
  auto [promise, resolver] = make_promise();
  continue_in_pending_phase([resolver = std::move(resolver)] { resolver.resolve(); });
  return std::move(promise);
}

// A peer can make any write fail, so a write whose promise was discarded must not end the loop.
inline Promise<void> marked_handled(Promise<void> promise) {
  promise.mark_handled();
  return promise;
}

}  // namespace rondo::detail
