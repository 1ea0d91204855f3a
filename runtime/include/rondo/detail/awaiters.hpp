// How a coroutine waits. It is only ever resumed by the microtask queue, so the stack stays flat at every
// optimisation level.
#pragma once

#include <coroutine>
#include <cstdint>
#include <exception>
#include <memory>
#include <rondo/detail/linkage.hpp>
#include <rondo/detail/local_context.hpp>
#include <rondo/detail/promise_access.hpp>
#include <type_traits>
#include <utility>

namespace rondo::detail {

// The part of a coroutine's frame that is the same for every result type.
// A coroutine keeps the context in which it was called, and takes a reference to that when it first suspends.
class Frame : Pinned {
 public:
  Frame(LoopCore& loop, PromiseCore& result) noexcept : result_(result), birth_(++loop.births) {}
  RONDO_ALWAYS_INLINE ~Frame() {
    if (stage_ != Stage::never_suspended) forget_suspension();
  }

  struct Suspended {
    const PromiseCore* result;
    const PromiseCore* awaited;  // null for another library's awaitable
    Site site;
  };
  // Goes through the calling loop's waiting coroutines until `visit` returns false.
  static void visit_suspended(Callback<bool(const Suspended&)> visit);

  // Whether an await of `awaited` can go straight on. No program can tell that from a trip through an empty queue,
  // provided that the drain itself resumed this coroutine: only then has it any shortcuts.
  RONDO_ALWAYS_INLINE bool may_skip_queue(const PromiseCore& awaited) noexcept {
    if (!awaited.is_fulfilled() || shortcuts_left_ == 0 || !current_loop->microtasks.empty()) return false;
    --shortcuts_left_;
    return true;
  }

  void wait_for(PromiseCore& awaited, std::coroutine_handle<> self, Site site) noexcept {
    note_suspension(self, site);
    suspension_.awaited = &awaited;
    awaited.subscribe(suspension_);
  }
  // The failure of the promise that it has just waited for.
  void add_await_to_trail(const std::exception_ptr& failure) const noexcept;

  // Around a wait for another library's awaitable, which may resume the coroutine inside any context.
  [[nodiscard]] Ref<LocalContext> begin_foreign_wait(std::coroutine_handle<> self, Site site) noexcept;
  void end_foreign_wait() noexcept;

 protected:
  PromiseCore& result_;  // with a producer's reference

 private:
  enum class Stage : std::uint8_t { never_suspended, has_suspended, hides_resumers_context };

  // Most coroutines finish without suspending, and never pay for this.
  struct Suspension : Microtask, PendingProducer {
    Suspension(Frame& owner, std::coroutine_handle<> self) noexcept;
    Frame& frame;
    std::coroutine_handle<> coroutine;
    PromiseCore* awaited = nullptr;
    Ref<LocalContext> context = capture_context();
    LocalContext* resumers_context = nullptr;
    bool is_in_foreign_wait = false;
  };

  // Before any suspension, so that the loop's end can find the coroutine.
  void note_suspension(std::coroutine_handle<> self, Site site) noexcept {
    shortcuts_left_ = 0;
    if (stage_ != Stage::has_suspended) start_suspending(self);
    suspension_.site = site;
  }
  void start_suspending(std::coroutine_handle<> self) noexcept;
  void forget_suspension() noexcept;
  static void resume(Microtask& microtask, Disposition disposition) noexcept;
  static void resume_in_context(Microtask& microtask, Disposition disposition) noexcept;
  static void give_up(PendingProducer& producer) noexcept;

  std::uint64_t birth_;
  Shortcuts shortcuts_left_ = 0;
  Stage stage_ = Stage::never_suspended;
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
  RONDO_ALWAYS_INLINE ~PromiseAwaiter() = default;  // g++ takes a coroutine's clean-up for cold code

  RONDO_ALWAYS_INLINE bool await_ready() noexcept { return frame_.may_skip_queue(*state_); }

  void await_suspend(std::coroutine_handle<> self, Site site = Site::current()) noexcept {
    frame_.wait_for(*state_, self, site);
  }

  RONDO_ALWAYS_INLINE std::conditional_t<AsResult, Result<T>, T> await_resume() {
    if constexpr (AsResult) {
      return state_->take_result();
    } else {
      if (!state_->is_fulfilled()) [[unlikely]] {
        frame_.add_await_to_trail(state_->error());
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
  auto await_suspend(std::coroutine_handle<Coroutine> self, Site site = Site::current()) try {
    const Ref<LocalContext> context = frame_.begin_foreign_wait(self, site);
    [[maybe_unused]] const bool is_in_another_context = current_context != context.get();
    const ContextScope scope(context);
    if constexpr (std::is_convertible_v<decltype(awaiter_.await_suspend(self)), std::coroutine_handle<>>) {
      // Once this has returned, the coroutine that it names would start in the resumer's context.
      std::coroutine_handle<> next = awaiter_.await_suspend(self);
      if (is_in_another_context) std::exchange(next, std::noop_coroutine()).resume();
      return next;
    } else {
      return awaiter_.await_suspend(self);
    }
  } catch (...) {
    frame_.end_foreign_wait();
    throw;
  }
  decltype(auto) await_resume() {
    frame_.end_foreign_wait();
    return awaiter_.await_resume();
  }

 private:
  Frame& frame_;
  decltype(awaiter_of(std::declval<Awaitable>())) awaiter_;
};

}  // namespace rondo::detail
