// Calls that keep a callable and its arguments alive for the coroutine that they start.
// A coroutine lambda reads its captures through the closure, which a plain call would destroy at the first await.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <rondo/detail/coroutine.hpp>
#include <rondo/detail/failure_scope.hpp>
#include <rondo/detail/linkage.hpp>
#include <tuple>
#include <type_traits>
#include <utility>

namespace rondo {
namespace detail {

template <class R>
struct AwaitedOf : std::type_identity<R> {};
template <class T>
struct AwaitedOf<Promise<T>> : std::type_identity<T> {};

// T, for both T and Promise<T>.
template <class R>
using Awaited = typename AwaitedOf<std::decay_t<R>>::type;

template <class F, class... Args>
concept ReturnsPromise = is_promise<std::decay_t<std::invoke_result_t<F&, Args...>>>;

template <class F, class... Args>
concept Spawnable = std::invocable<F&, Args...> || std::invocable<F&, Args&...>;

// Passes arguments that the caller owns as rvalues if the function takes them so, and as lvalues otherwise.
template <class F, class... Args>
decltype(auto) invoke_owned(F& function, Args&... args) {
  if constexpr (std::invocable<F&, Args...>) {
    return std::invoke(function, std::move(args)...);
  } else {
    return std::invoke(function, args...);
  }
}

template <class F, class... Args>
using OwnedResult = std::decay_t<decltype(invoke_owned(std::declval<F&>(), std::declval<Args&>()...))>;

// Calls a function that returns no promise, and turns void into a value.
template <class F, class... Args>
auto invoke_for_value(F&& function, Args&&... args) {
  if constexpr (std::is_void_v<std::invoke_result_t<F, Args...>>) {
    std::invoke(std::forward<F>(function), std::forward<Args>(args)...);
    return Nothing{};
  } else {
    return std::invoke(std::forward<F>(function), std::forward<Args>(args)...);
  }
}

template <class F, class... Args>
struct KeptCall : Microtask, Recycled {
  template <class From, class... FromArgs>
  explicit KeptCall(From&& from, FromArgs&&... from_args)
      : Microtask(&act, {}), function(std::forward<From>(from)), args(std::forward<FromArgs>(from_args)...) {}

  // A port among the arguments of a call that failed passes the failure on.
  static void act(Microtask& microtask, Disposition /*disposition*/) noexcept {
    auto& self = static_cast<KeptCall&>(microtask);
    std::optional<FailureScope> cause;
    if (self.outcome->is_rejected()) cause.emplace(self.outcome->error());
    delete &self;
  }

  decltype(auto) operator()() {
    return std::apply([this](Args&... owned) -> decltype(auto) { return invoke_owned(function, owned...); }, args);
  }

  F function;
  std::tuple<Args...> args;
  Consumer<Awaited<OwnedResult<F, Args...>>> outcome;  // dropped before later consumers come to the value
};

// Calls a function that returns a promise. What it throws is thrown on.
template <class F, class... Args>
auto call_and_keep(F&& function, Args&&... args) {
  using Call = KeptCall<std::decay_t<F>, std::decay_t<Args>...>;
  auto call = std::make_unique<Call>(std::forward<F>(function), std::forward<Args>(args)...);
  auto promise = (*call)();
  auto& state = PromiseAccess::state(promise, "a callback's promise");
  if (state.is_fulfilled()) return promise;
  call->outcome = decltype(call->outcome)(state);
  state.is_pending() ? state.notify_when_settled(*call.release()) : Call::act(*call.release(), Disposition::run);
  return promise;
}

// A callable that returns promises, shared with each call of it that has not finished.
template <class F>
class SharedCallable {
 public:
  template <class From>
  SharedCallable(std::in_place_t /*tag*/, From&& from) : box_(make_ref<Box>(std::forward<From>(from))) {}

  template <class... Args>
  auto operator()(Args&&... args) const {
    return call_and_keep([box = box_](std::decay_t<Args>&... owned) { return invoke_owned(box->function, owned...); },
                         std::forward<Args>(args)...);
  }

 private:
  struct Box : Counted {
    template <class From>
    explicit Box(From&& from) : function(std::forward<From>(from)) {}
    F function;
  };

  Ref<Box> box_;
};

// The result can be called any number of times with these arguments, and destroyed at any time that it is not being
// called. It runs in its caller's context.
template <class... Args, class F>
RONDO_ALWAYS_INLINE inline decltype(auto) as_storable(F&& function) {
  if constexpr (ReturnsPromise<std::decay_t<F>, Args...>) {
    return SharedCallable<std::decay_t<F>>(std::in_place, std::forward<F>(function));
  } else {
    return std::forward<F>(function);
  }
}

// The same, and it runs in the current context. Every API that stores a user's callback passes it through here, or
// through as_storable() and store_with_context().
template <class... Args, class F>
auto as_callback(F&& function) {
  return in_context(as_storable<Args...>(std::forward<F>(function)));
}

// Settles `target` with what function(args...) gives. What that throws is thrown on, with `target` still pending.
template <class T, class F, class... Args>
void settle_by_calling(State<T>& target, F& function, Args... args) {
  if constexpr (is_promise<OwnedResult<F, Args...>>) {
    Follower<T>::start(target, PromiseAccess::unwrap(call_and_keep(std::move(function), std::move(args)...), "then"));
  } else {
    target.fulfil(invoke_for_value([&]() -> decltype(auto) { return invoke_owned(function, args...); }));
  }
}

// A promise that `settle` settles at once. What it throws is the rejection.
template <class T, class Settle>
RONDO_ALWAYS_INLINE inline Promise<T> settled_promise(std::string_view operation, Settle&& settle) {
  require_loop(operation);
  const auto state = Producer<T>::adopt(State<T>::create());
  Promise<T> promise = PromiseAccess::adopt(&*state);
  try {
    std::forward<Settle>(settle)(*state);
  } catch (...) {
    state->reject(std::current_exception());
  }
  return promise;
}

}  // namespace detail

// Calls function(args...) now, and keeps both alive until the promise that it returns settles.
// A plain result, or a throw, is given as a promise too.
template <class F, class... Args>
  requires detail::Spawnable<std::decay_t<F>, std::decay_t<Args>...>
auto spawn(F&& function, Args&&... args) {
  using Returned = detail::OwnedResult<std::decay_t<F>, std::decay_t<Args>...>;
  using T = detail::Awaited<Returned>;
  if constexpr (detail::is_promise<Returned>) {
    detail::require_loop("spawn");
    try {
      return detail::call_and_keep(std::forward<F>(function), std::forward<Args>(args)...);
    } catch (...) {
      return detail::settled_promise<T>("spawn", [](auto& state) { state.reject(std::current_exception()); });
    }
  } else {
    return detail::settled_promise<T>("spawn", [&](auto& state) {
      std::decay_t<F> owned(std::forward<F>(function));
      detail::settle_by_calling(state, owned, std::forward<Args>(args)...);
    });
  }
}

}  // namespace rondo
