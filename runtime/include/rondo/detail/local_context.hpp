// How the values of each Context follow the work that is set up under them.
//
//  - Between callbacks there is no context. So what is set up outside any needs nothing restored, and costs one test.
//  - The values never change, and threads share them. Each thread counts its own references to them, without atomics.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <rondo/detail/linkage.hpp>
#include <rondo/detail/microtask.hpp>
#include <rondo/detail/ref.hpp>
#include <type_traits>
#include <utility>
#include <vector>

namespace rondo::detail {

struct ContextValue {
  std::uint64_t key;
  std::shared_ptr<const void> value;
};

// At most one for each key.
using ContextValues = std::shared_ptr<const std::vector<ContextValue>>;

struct LocalContext : Counted {
  explicit LocalContext(ContextValues shared) noexcept : values(std::move(shared)) {}
  const ContextValues values;
};

// Whoever sets it holds a reference meanwhile.
RONDO_PER_THREAD LocalContext* current_context = nullptr;

RONDO_ALWAYS_INLINE inline Ref<LocalContext> capture_context() noexcept {
  if (current_context == nullptr) [[likely]] {
    return {};
  }
  return Ref(*current_context);
}

class ContextScope : Pinned {
 public:
  // With no context: for what Rondo sets up that may outlast the request in hand.
  ContextScope() noexcept : outer_(std::exchange(current_context, nullptr)) {}
  // `context` may be empty, and outlives the scope.
  explicit ContextScope(const Ref<LocalContext>& context) noexcept
      : outer_(std::exchange(current_context, context.get())) {}
  ~ContextScope() { current_context = outer_; }

 private:
  LocalContext* outer_;
};

// A callable that runs in the context in which it was made, or in none.
template <class F>
struct InContext {
  template <class... Args>
  RONDO_ALWAYS_INLINE std::invoke_result_t<F&, Args...> operator()(Args&&... args) {
    const ContextScope scope(context);
    return std::invoke(function, std::forward<Args>(args)...);
  }

  F function;
  Ref<LocalContext> context = capture_context();
};

template <class F>
InContext<std::decay_t<F>> in_context(F&& function) {
  return {std::forward<F>(function)};
}

// The same, for a callable that may be called or destroyed on another thread.
template <class F>
auto in_shared_context(F function) {
  return [values = current_context != nullptr ? current_context->values : nullptr,
          function = std::move(function)](const auto&... args) mutable {
    const auto context = values ? make_ref<LocalContext>(values) : Ref<LocalContext>();
    const ContextScope scope(context);
    return function(args...);
  };
}

// Out of line and by value, so that its caller saves no registers for it.
template <class F>
[[gnu::noinline]] auto store_in_context(F function, auto store) {
  return store(in_context(std::move(function)));
}

// Calls store(function), with in_context() only if there is one: for callbacks that the loop itself calls, and that
// cost nanoseconds or wait by the million.
template <class F>
RONDO_ALWAYS_INLINE inline auto store_with_context(F&& function, auto store) {
  if (current_context != nullptr) [[unlikely]] {
    return store_in_context(std::forward<F>(function), store);
  }
  return store(std::forward<F>(function));
}

// A microtask that calls user code.
class ContextMicrotask : public Microtask {
 public:
  ContextMicrotask(Action how, Site where) : Microtask(how, where) {}  // NOLINT(*-member-init): see keep_context()

  // Once it is certain to be queued, and to act once.
  RONDO_ALWAYS_INLINE void keep_context() noexcept {
    if (current_context == nullptr) [[likely]] {
      return;
    }
    (context_ = current_context)->retain();
    own_action_ = std::exchange(action, &act_in_context);
  }

 private:
  static void act_in_context(Microtask& microtask, Disposition disposition) noexcept;

  LocalContext* context_;
  Action own_action_;
};

}  // namespace rondo::detail
