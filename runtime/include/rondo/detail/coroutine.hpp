// What makes a function that returns a Promise a coroutine.
// The frame and the promise's state are separate blocks, so parameters and locals die when the coroutine finishes.
#pragma once

#include <concepts>
#include <coroutine>
#include <exception>
#include <rondo/detail/awaiters.hpp>
#include <rondo/detail/linkage.hpp>
#include <rondo/detail/reactions.hpp>
#include <type_traits>
#include <utility>

namespace rondo::detail {

// Destroys a coroutine that has thrown, so that its parameters can tell why they die.
void destroy_failed(std::coroutine_handle<> coroutine, std::exception_ptr failure) noexcept;

template <class T>
class CoroutineBase : Frame {
 public:
  // NOLINTNEXTLINE(misc-new-delete-overloads): see Recycled
  RONDO_ALWAYS_INLINE static void* operator new(std::size_t size) { return allocate_block(size); }
  RONDO_ALWAYS_INLINE static void operator delete(void* frame, std::size_t size) noexcept { free_block(frame, size); }

  RONDO_ALWAYS_INLINE CoroutineBase()
      : Frame{require_loop("a coroutine that returns rondo::Promise"), *State<T>::create()} {}
  RONDO_ALWAYS_INLINE ~CoroutineBase() { state().release_producer(); }

  Promise<T> get_return_object() noexcept { return PromiseAccess::adopt(&state()); }
  std::suspend_never initial_suspend() noexcept { return {}; }

  auto final_suspend() noexcept {
    struct Finish {
      PromiseCore& state;
      [[nodiscard]] bool await_ready() const noexcept { return !state.is_rejected(); }
      void await_suspend(std::coroutine_handle<> self) const noexcept { destroy_failed(self, state.error()); }
      void await_resume() const noexcept {}
    };
    return Finish{result_};
  }

  void unhandled_exception() noexcept {
    if (state().is_pending() && state().has_one_producer()) {
      state().reject(std::current_exception());
    } else {
      current_loop->report_uncaught(std::current_exception());  // a local's destructor threw after co_return
    }
  }

  template <class Awaitable>
  RONDO_ALWAYS_INLINE auto await_transform(Awaitable&& awaitable) {
    using Plain = std::remove_cvref_t<Awaitable>;
    if constexpr (is_promise<Plain>) {
      return awaiter_for<false>(std::forward<Awaitable>(awaitable));
    } else if constexpr (is_settlement<Plain>) {
      return awaiter_for<true>(std::forward<Awaitable>(awaitable).promise);
    } else {
      return ForeignAwaiter<Awaitable>(*this, std::forward<Awaitable>(awaitable));
    }
  }

 protected:
  RONDO_ALWAYS_INLINE State<T>& state() const noexcept { return static_cast<State<T>&>(result_); }

 private:
  template <bool AsResult, class U>
  RONDO_ALWAYS_INLINE PromiseAwaiter<U, AsResult> awaiter_for(Promise<U> promise) {
    return {*this, PromiseAccess::unwrap(std::move(promise), "co_await")};
  }
};

template <class T>
class Coroutine : public CoroutineBase<T> {
 public:
  template <class From = T>
    requires std::convertible_to<From, T> && (!std::same_as<std::remove_cvref_t<From>, Promise<T>>)
  void return_value(From&& value) {
    this->state().fulfil(std::forward<From>(value));
  }

  template <std::same_as<Promise<T>> Followed>
  void return_value(Followed promise) {
    Follower<T>::start(this->state(), PromiseAccess::unwrap(std::move(promise), "co_return"));
  }
};

template <>
class Coroutine<void> : public CoroutineBase<void> {
 public:
  void return_void() { state().fulfil(); }
};

}  // namespace rondo::detail
