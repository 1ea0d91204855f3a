// How a coroutine waits. It is only ever resumed by the microtask queue, so the stack stays flat at every
// optimisation level.
#pragma once

#include <coroutine>
#include <cstdint>
#include <exception>
#include <memory>
#include <rondo/detail/promise_access.hpp>
#include <type_traits>
#include <utility>

namespace rondo::detail {

// The part of a coroutine's frame that is the same for every result type.
class Frame : Pinned {
 public:
  explicit Frame(LoopCore& loop) noexcept : birth_(++loop.births) {}
  [[gnu::always_inline]] ~Frame() {
    if (has_suspended_) forget_suspension();
  }

  // Whether an await of `awaited` can go straight on. No program can tell that from a trip through an empty queue,
  // provided that the drain itself resumed this coroutine: only then has it any shortcuts.
  [[gnu::always_inline]] bool may_skip_queue(const PromiseCore& awaited) noexcept {
    if (!awaited.is_fulfilled() || shortcuts_left_ == 0 || !current_loop->microtasks.empty()) return false;
    --shortcuts_left_;
    return true;
  }

  // Before any suspension, so that the loop's end can find the coroutine.
  void note_suspension(std::coroutine_handle<> self) noexcept {
    shortcuts_left_ = 0;
    if (!has_suspended_) start_suspending(self);
  }

  void wait_for(PromiseCore& awaited, std::coroutine_handle<> self, Site site) noexcept {
    note_suspension(self);
    suspension_.site = site;
    suspension_.awaited = &awaited;
    awaited.subscribe(suspension_);
  }

 private:
  // Most coroutines finish without suspending, and never pay for this.
  struct Suspension : Microtask, PendingProducer {
    Suspension(Frame& owner, std::coroutine_handle<> self) noexcept;
    Frame& frame;
    std::coroutine_handle<> coroutine;
    PromiseCore* awaited = nullptr;
  };

  void start_suspending(std::coroutine_handle<> self) noexcept;
  void forget_suspension() noexcept;
  static void resume(Microtask& microtask, Disposition disposition) noexcept;
  static void give_up(PendingProducer& producer) noexcept;

  std::uint64_t birth_;
  Shortcuts shortcuts_left_ = 0;
  bool has_suspended_ = false;
  union {
    Suspension suspension_;
  };
};

// Gives the value, or a Result<T>.
template <class T, bool AsResult>
class PromiseAwaiter {
 public:
  PromiseAwaiter(Frame& frame, Consumer<T> state) noexcept : frame_(frame), state_(std::move(state)) {}
  PromiseAwaiter(PromiseAwaiter&&) noexcept = default;
  [[gnu::always_inline]] ~PromiseAwaiter() = default;  // g++ takes a coroutine's clean-up for cold code

  [[gnu::always_inline]] bool await_ready() noexcept { return frame_.may_skip_queue(*state_); }

  void await_suspend(std::coroutine_handle<> self, Site site = Site::current()) noexcept {
    frame_.wait_for(*state_, self, site);
  }

  [[gnu::always_inline]] std::conditional_t<AsResult, Result<T>, T> await_resume() {
    if constexpr (AsResult) {
      return state_->take_result();
    } else {
      if (!state_->is_fulfilled()) [[unlikely]] {
        std::rethrow_exception(state_->error());
      }
      if constexpr (!std::is_void_v<T>) return state_->take();
    }
  }

 private:
  Frame& frame_;
  Consumer<T> state_;
};

// What Promise::settled() gives.
template <class T>
struct Settlement {
  using bound_to_loop = std::true_type;
  Promise<T> promise;
};

template <class T>
inline constexpr bool is_settlement = false;
template <class T>
inline constexpr bool is_settlement<Settlement<T>> = true;

template <class Awaitable>
decltype(auto) awaiter_of(Awaitable&& awaitable) {
  if constexpr (requires { std::forward<Awaitable>(awaitable).operator co_await(); }) {
    return std::forward<Awaitable>(awaitable).operator co_await();
  } else if constexpr (requires { operator co_await(std::forward<Awaitable>(awaitable)); }) {
    return operator co_await(std::forward<Awaitable>(awaitable));
  } else {
    static_assert(requires { awaitable.await_ready(); }, "rondo: this cannot be awaited; is it a Promise?");
    return static_cast<Awaitable&>(awaitable);
  }
}

// Another library's awaitable. It must resume the coroutine on its own loop, and not after that has ended.
template <class Awaitable>
class ForeignAwaiter {
 public:
  ForeignAwaiter(Frame& frame, Awaitable&& awaitable)
      : frame_(frame), awaiter_(awaiter_of(std::forward<Awaitable>(awaitable))) {}

  bool await_ready() { return awaiter_.await_ready(); }
  template <class Coroutine>
  auto await_suspend(std::coroutine_handle<Coroutine> self) {
    frame_.note_suspension(self);
    return awaiter_.await_suspend(self);
  }
  decltype(auto) await_resume() { return awaiter_.await_resume(); }

 private:
  Frame& frame_;
  decltype(awaiter_of(std::declval<Awaitable>())) awaiter_;
};

}  // namespace rondo::detail
