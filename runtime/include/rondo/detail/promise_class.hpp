// The consumer's side of a promise.
#pragma once

#include <concepts>
#include <exception>
#include <rondo/detail/coroutine.hpp>
#include <rondo/detail/linkage.hpp>
#include <rondo/detail/reactions.hpp>
#include <rondo/detail/spawn.hpp>
#include <rondo/error.hpp>
#include <rondo/result.hpp>
#include <string_view>
#include <type_traits>
#include <utility>

namespace rondo {
namespace detail {

template <class F, class T>
concept TakesValue = !std::is_void_v<T> && Spawnable<F, T>;

// A handler may take the value or leave it.
template <class F, class T>
concept ValueHandler = TakesValue<F, T> || std::invocable<F&>;

template <class F, class T>
struct HandlerResultOf : std::invoke_result<F&> {};
template <class F, class T>
  requires TakesValue<F, T>
struct HandlerResultOf<F, T> : std::type_identity<OwnedResult<F, T>> {};

template <class F, class T>
using HandlerResult = Awaited<typename HandlerResultOf<F, T>::type>;

template <class T, class U, class F>
void handle_value(State<T>& source, State<U>& target, F& handler) {
  if constexpr (TakesValue<F, T>) {
    settle_by_calling(target, handler, source.take());
  } else {
    settle_by_calling(target, handler);
  }
}

}  // namespace detail

template <class T>
class Promise {
  static_assert(!std::is_reference_v<T>, "rondo: a Promise holds a value, not a reference");
  static_assert(!detail::is_promise<T>, "rondo: promises flatten, so write Promise<T> for Promise<Promise<T>>");

 public:
  using value_type = T;
  using promise_type = detail::Coroutine<T>;
  using bound_to_loop = std::true_type;

  // An empty promise, good only for assigning to.
  Promise() = default;
  Promise(const Promise&) = default;
  Promise(Promise&&) noexcept = default;
  Promise& operator=(const Promise&) = default;
  Promise& operator=(Promise&&) noexcept = default;
  RONDO_ALWAYS_INLINE ~Promise() = default;  // g++ takes a coroutine's clean-up for cold code

  [[nodiscard]] bool valid() const noexcept { return static_cast<bool>(state_); }

  // `on_value` takes the value, or nothing. A rejection passes it by.
  template <detail::ValueHandler<T> F>
  auto then(F on_value, detail::Site site = detail::Site::current()) const {
    return chain<detail::HandlerResult<F, T>>(
        "Promise::then",
        [on_value = std::move(on_value)](auto& source, auto& target) mutable {
          if (source.is_rejected()) return target.reject(source.error());
          detail::handle_value(source, target, on_value);
        },
        site);
  }

  // Both handlers give the same type. `on_error` does not see what `on_value` throws.
  template <detail::ValueHandler<T> F, std::invocable<std::exception_ptr> G>
  auto then(F on_value, G on_error, detail::Site site = detail::Site::current()) const {
    return chain<detail::HandlerResult<F, T>>(
        "Promise::then",
        [on_value = std::move(on_value), on_error = std::move(on_error)](auto& source, auto& target) mutable {
          if (source.is_rejected()) return detail::settle_by_calling(target, on_error, source.error());
          detail::handle_value(source, target, on_value);
        },
        site);
  }

  // `on_error` gives a replacement value. If it gives nothing, the new promise is a Promise<void>.
  template <std::invocable<std::exception_ptr> F>
  auto catch_error(F on_error, detail::Site site = detail::Site::current()) const {
    constexpr bool gives_nothing = std::is_void_v<detail::HandlerResult<F, std::exception_ptr>>;
    return chain<std::conditional_t<gives_nothing, void, T>>(
        "Promise::catch_error",
        [on_error = std::move(on_error)](auto& source, auto& target) mutable {
          if (source.is_rejected()) return detail::settle_by_calling(target, on_error, source.error());
          if constexpr (gives_nothing) {
            target.fulfil();
          } else {
            target.fulfil(source.take());
          }
        },
        site);
  }

  // Passes the outcome on once `cleanup`, and any promise that it returns, has finished without failing.
  template <std::invocable F>
  Promise finally(F cleanup, detail::Site site = detail::Site::current()) const {
    return chain<T>(
        "Promise::finally",
        [cleanup = std::move(cleanup), site](detail::State<T>& source, detail::State<T>& target) mutable {
          auto restore = [outcome = detail::Consumer<T>(source)](auto& cleaned, detail::State<T>& restored) {
            cleaned.is_rejected() ? restored.reject(cleaned.error()) : restored.settle_as(*outcome);
          };
          Promise restored = start_cleanup(cleanup).template chain<T>("Promise::finally", std::move(restore), site);
          detail::Follower<T>::start(target, std::move(restored.state_));
        },
        site);
  }

  // A rejection of this promise is no longer reported as unhandled.
  void mark_handled() const { checked("Promise::mark_handled").mark_handled(); }

  // To be awaited: gives a Result<T>, and never throws the failure.
  [[nodiscard]] detail::Settlement<T> settled() const& { return {*this}; }
  [[nodiscard]] detail::Settlement<T> settled() && { return {std::move(*this)}; }

 private:
  friend struct detail::PromiseAccess;
  template <class>
  friend class Promise;

  explicit Promise(detail::Consumer<T> state) noexcept : state_(std::move(state)) {}

  RONDO_ALWAYS_INLINE detail::State<T>& checked(std::string_view operation) const {
    if (!state_) [[unlikely]] {
      detail::throw_empty(operation);
    }
    detail::require_owner(state_->owner(), operation);
    return *state_;
  }

  template <class U, class Step>
  Promise<U> chain(std::string_view operation, Step step, detail::Site site) const {
    using Link = detail::ChainLink<T, U, Step>;
    detail::State<T>& source = checked(operation);
    return detail::PromiseAccess::adopt<U>(detail::State<U>::template create<Link>(source, std::move(step), site));
  }

  template <class F>
  static auto start_cleanup(F& cleanup) {
    if constexpr (detail::ReturnsPromise<F>) {
      return detail::call_and_keep(std::move(cleanup));
    } else {
      cleanup();
      return detail::settled_promise<void>("Promise::finally", [](auto& state) { state.fulfil(); });
    }
  }

  detail::Consumer<T> state_;
};

inline Promise<void> resolved() {
  return detail::settled_promise<void>("resolved", [](auto& state) { state.fulfil(); });
}

// Given a promise, it returns that promise.
template <class T>
auto resolved(T value) {
  if constexpr (detail::is_promise<T>) {
    return value;
  } else {
    return detail::settled_promise<T>("resolved", [&](auto& state) { state.fulfil(std::move(value)); });
  }
}

template <class T = void>
Promise<T> rejected(std::exception_ptr error) {
  return detail::settled_promise<T>("rejected", [&](auto& state) { state.reject(std::move(error)); });
}

}  // namespace rondo
