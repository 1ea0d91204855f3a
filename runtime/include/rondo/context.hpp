// Node's AsyncLocalStorage: a value that follows everything that a function starts.
#pragma once

#include <cstdint>
#include <memory>
#include <rondo/detail/atomic.hpp>
#include <rondo/detail/local_context.hpp>
#include <rondo/promise.hpp>
#include <rondo/sendable.hpp>
#include <utility>

namespace rondo {
namespace detail {

// What a Context is, whatever its type.
class ContextKey : Pinned {
 public:
  // The current context, with `value` for this key.
  [[nodiscard]] Ref<LocalContext> context_with(std::shared_ptr<const void> value) const;
  [[nodiscard]] const void* current_value() const noexcept;

 private:
  // Given at first use. An address would not do: values may outlive their Context, and another may take its place.
  mutable Atomic<std::uint64_t> number_{0};
};

}  // namespace detail

// Usually a global. Any thread may use it.
template <class T>
class Context {
 public:
  // Calls function(args...) as spawn() does. It sees `value`, and so does all that it starts.
  template <class F, class... Args>
    requires detail::Spawnable<std::decay_t<F>, std::decay_t<Args>...>
  auto run(T value, F&& function, Args&&... args) const {
    static_assert(Sendable<std::shared_ptr<const T>>,
                  "rondo: a Context's value crosses to pool jobs and calls as a shared constant, so its type must be "
                  "Sendable, and safe to share as a const reference");
    const detail::Ref<detail::LocalContext> context = key_.context_with(std::make_shared<const T>(std::move(value)));
    const detail::ContextScope scope(context);
    return spawn(std::forward<F>(function), std::forward<Args>(args)...);
  }

  // Null outside run(). It is valid until the callback returns, or the coroutine finishes.
  [[nodiscard]] const T* get() const noexcept { return static_cast<const T*>(key_.current_value()); }

 private:
  detail::ContextKey key_;
};

}  // namespace rondo
