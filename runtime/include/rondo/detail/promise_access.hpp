// The way from a Promise to its state, for Rondo's own code.
#pragma once

#include <rondo/detail/linkage.hpp>
#include <rondo/detail/promise_state.hpp>
#include <string_view>
#include <utility>

namespace rondo {

template <class T>
class Promise;

namespace detail {

template <class T>
inline constexpr bool is_promise<Promise<T>> = true;

struct PromiseAccess {
  template <class T>
  static Promise<T> wrap(Consumer<T> state) noexcept {
    return Promise<T>(std::move(state));
  }
  // Takes over the consumer's reference that a new state starts with.
  template <class T>
  static Promise<T> adopt(State<T>* state) noexcept {
    return wrap(Consumer<T>::adopt(state));
  }
  // Throws if the promise is empty or of another loop.
  template <class T>
  RONDO_ALWAYS_INLINE static Consumer<T> unwrap(Promise<T> promise, std::string_view operation) {
    promise.checked(operation);
    return std::move(promise.state_);
  }
  template <class T>
  static State<T>& state(const Promise<T>& promise, std::string_view operation) {
    return promise.checked(operation);
  }
};

}  // namespace detail
}  // namespace rondo
