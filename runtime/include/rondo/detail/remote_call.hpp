// A function call that goes to another loop and comes back with its result. LoopHandle::call and Pool carry them.
//
// Promises never cross threads. The call travels; its promise stays with the caller, in a PendingCall. Only the
// caller's loop follows the call's pointer to that, so a call whose caller has ended can be destroyed anywhere.
#pragma once

#include <cstddef>
#include <exception>
#include <memory>
#include <optional>
#include <rondo/detail/failure_scope.hpp>
#include <rondo/detail/linkage.hpp>
#include <rondo/detail/resource.hpp>
#include <rondo/detail/stop_watcher.hpp>
#include <rondo/loop.hpp>
#include <rondo/promise.hpp>
#include <rondo/sendable.hpp>
#include <stop_token>
#include <tuple>
#include <utility>

namespace rondo::detail {

[[noreturn]] void throw_no_loop_state();

// Converts to the loop's local object of whatever type a function's first parameter refers to.
struct LoopState {
  template <class T>
  operator T&() const {
    Counted* slot = find_loop_local(slot_key<std::remove_const_t<T>>);
    if (slot == nullptr) throw_no_loop_state();
    return static_cast<LocalSlot<std::remove_const_t<T>>*>(slot)->value;
  }
};

// Before its own arguments, a remote function may take a stop token, the loop's state, or both in that order.
template <class F, class... Args>
concept RemoteFunction = Spawnable<F, Args...> || Spawnable<F, std::stop_token, Args...> ||
                         Spawnable<F, LoopState, Args...> || Spawnable<F, std::stop_token, LoopState, Args...>;

// The result of a call that does not compile. It can be awaited and assigned to anything, so no second error follows.
struct Uncallable : std::suspend_never {
  template <class T>
  operator T() const;
  [[nodiscard]] Uncallable await_resume() const noexcept { return *this; }
};

template <class F, class... Args>
consteval void require_remote_function() {
  static_assert(RemoteFunction<F, Args...>,
                "rondo: the function cannot be called with these arguments. Its parameters must be, in this order: a "
                "std::stop_token (optional), a reference to the worker's state (optional), then the arguments. The "
                "token itself, or JobOptions, goes before the function: run(token, function, arguments...).");
}

template <class F, class Token, class... Args>
decltype(auto) invoke_remote(F& function, Token& token, Args&... args) {
  [[maybe_unused]] LoopState state;
  if constexpr (Spawnable<F, Args...>) {
    return invoke_owned(function, args...);
  } else if constexpr (Spawnable<F, std::stop_token, Args...>) {
    return invoke_owned(function, token, args...);
  } else if constexpr (Spawnable<F, LoopState, Args...>) {
    return invoke_owned(function, state, args...);
  } else if constexpr (Spawnable<F, std::stop_token, LoopState, Args...>) {
    return invoke_owned(function, token, state, args...);
  } else {
    require_remote_function<F, Args...>();
    return Uncallable{};
  }
}

template <class F, class... Args>
using RemoteReturn = std::decay_t<decltype(invoke_remote(std::declval<F&>(), std::declval<std::stop_token&>(),
                                                         std::declval<Args&>()...))>;

template <class F, class... Args>
using RemoteResult = Awaited<RemoteReturn<std::decay_t<F>, std::decay_t<Args>...>>;

template <class F, class... Args>
using RemotePromise = std::conditional_t<std::is_same_v<RemoteResult<F, Args...>, Uncallable>, Uncallable,
                                         Promise<RemoteResult<F, Args...>>>;

// It lies in the block of the promise's state, and holds the producer's reference to that.
struct PendingCall : Link<PendingCall> {
  explicit PendingCall(PromiseCore& owed) noexcept : promise(owed) {}

  // Takes it off the list, ready for the reference to be dropped.
  void retire() noexcept {
    unlink();
    watcher.reset();
  }
  // Ends it without a value. A promise that is still pending rejects with `failure`, or else as broken.
  void refuse(const std::exception_ptr& failure) noexcept;

  PromiseCore& promise;  // no longer pending once the call is withdrawn
  StopWatcher watcher;
};

template <class T>
struct PendingCallFor : State<T>, PendingCall {
  explicit PendingCallFor(std::size_t block_size) noexcept
      : State<T>(block_size), PendingCall(static_cast<PromiseCore&>(*this)) {}
};

class RemoteCall : public Recycled, Pinned {
 public:
  virtual ~RemoteCall() = default;

  // Whole cache lines, since neighbouring calls are in the hands of different threads.
  using Recycled::operator new;
  using Recycled::operator delete;
  // NOLINTNEXTLINE(misc-new-delete-overloads): see Recycled
  static void* operator new(std::size_t size) { return allocate_block(in_lines(size)); }
  static void operator delete(void* block, std::size_t size) noexcept { free_block(block, in_lines(size)); }

  // The callee's loop.

  // False if the caller withdrew the call first. Then it only has to be sent back.
  [[nodiscard]] bool claim() noexcept { return !extras_ || !extras_->claimed.exchange(true); }
  // Null if the call has finished. Otherwise finish() must follow, once that promise has settled or the loop ends.
  PromiseCore* start() noexcept { return extras_ ? start_with_extras() : start_with({}); }
  virtual void finish(Disposition disposition) noexcept = 0;

  // Whoever holds the call.

  [[nodiscard]] MessageId outward() const noexcept { return message_id(this, 0); }
  [[nodiscard]] MessageId homeward() const noexcept { return message_id(this, 1); }

  [[nodiscard]] bool has_outcome() const noexcept { return has_value_ || failure_; }
  void fail(std::exception_ptr failure) noexcept { failure_ = std::move(failure); }

  [[nodiscard]] Site site() const noexcept { return site_; }

  // Only while jobs are timed. Otherwise it is the clock's epoch.
  void note_submission() { extras().submitted_at = std::chrono::steady_clock::now(); }
  [[nodiscard]] time_point submitted_at() const noexcept { return extras_ ? extras_->submitted_at : time_point(); }

 protected:
  virtual PromiseCore* start_with(std::stop_token token) noexcept = 0;
  // Ends the pending call with the value, and deletes the call.
  virtual void resolve(PendingCall& pending) noexcept = 0;
  // For whoever has claimed the call. A port among the arguments passes `cause` on.
  virtual void destroy_arguments(const std::exception_ptr& cause) noexcept = 0;

  std::exception_ptr failure_;
  // Not std::optional's, so that a call with one argument fits a cache line.
  bool has_arguments_ = true;
  bool has_value_ = false;

 private:
  friend class PendingCalls;

  // What most calls go without.
  struct Extras : SharedCounted {
    std::stop_token token;
    Atomic<bool> claimed{false};  // decides between starting the call and withdrawing it
    ContextValues context;
    time_point submitted_at;
  };

  Extras& extras();
  PromiseCore* start_with_extras() noexcept;
  PromiseCore* fail_to_start(std::exception_ptr failure) noexcept;

  static constexpr std::size_t in_lines(std::size_t size) noexcept {
    return (size + cache_line - 1) & ~(cache_line - 1);
  }

  PendingCall* pending_ = nullptr;
  Ref<Extras> extras_;
  Site site_;
};

template <class F, class... Args>
class CallOf final : public RemoteCall {
  using T = RemoteResult<F, Args...>;
  static constexpr bool is_coroutine = is_promise<RemoteReturn<F, Args...>>;

 public:
  template <class From, class... FromArgs>
  explicit CallOf(From&& function, FromArgs&&... args)
      : parts_(std::forward<From>(function), std::forward<FromArgs>(args)...) {}
  ~CallOf() override {
    destroy_arguments(failure_);
    if (has_value_) std::destroy_at(std::addressof(value_));
  }

  PromiseCore* start_with(std::stop_token token) noexcept override {
    trace_received(outward());
    try {
      if constexpr (is_coroutine) {
        running_.token = std::move(token);
        running_.state = PromiseAccess::unwrap(invoke(running_.token), "a remote call");
        if (running_.state->is_pending()) return running_.state.get();
      } else {
        keep_value(invoke_for_value([&] { return invoke(token); }));
      }
    } catch (...) {
      fail(std::current_exception());
    }
    finish(Disposition::run);
    return nullptr;
  }

  // The function and its arguments die on the loop that used them.
  void finish([[maybe_unused]] Disposition disposition) noexcept override {
    if constexpr (is_coroutine) {
      const Consumer<T> state = std::move(running_.state);
      if (state && disposition == Disposition::run) take_outcome(*state);
      if (state && state->is_rejected()) destroy_arguments(state->error());
    }
    destroy_arguments(failure_);
  }

 private:
  struct Running {
    std::stop_token token;  // the coroutine may have taken it by reference
    Consumer<T> state;
  };

  RemoteReturn<F, Args...> invoke(std::stop_token& token) {
    return std::apply([&](F& function, Args&... args) { return invoke_remote(function, token, args...); }, parts_);
  }

  void keep_value(Stored<T>&& result) {
    std::construct_at(std::addressof(value_), std::move(result));
    has_value_ = true;
  }

  void take_outcome(State<T>& state) noexcept try {
    state.mark_handled();
    state.is_rejected() ? fail(state.error()) : keep_value(state.take());
  } catch (...) {
    fail(std::current_exception());
  }

  void destroy_arguments([[maybe_unused]] const std::exception_ptr& cause) noexcept override {
    if constexpr (!std::is_trivially_destructible_v<decltype(parts_)>) {
      if (!std::exchange(has_arguments_, false)) return;
      std::optional<FailureScope> scope;
      if (cause) scope.emplace(cause);
      std::destroy_at(&parts_);
    }
  }

  void resolve(PendingCall& pending) noexcept override {
    const std::unique_ptr<CallOf> self(this);
    auto& state = static_cast<PendingCallFor<T>&>(pending);
    try {
      state.fulfil(std::move(value_));
    } catch (...) {
      return pending.refuse(std::current_exception());
    }
    pending.retire();
    state.release_producer();
  }

  [[no_unique_address]] std::conditional_t<is_coroutine, Running, Nothing> running_;
  union {
    std::tuple<F, Args...> parts_;
  };
  union {
    Stored<T> value_;
  };
};

// One loop's outstanding calls. They keep `holder` busy.
class PendingCalls : Pinned {
 public:
  // `withdrawals`, if given, is counted up for each call that is withdrawn.
  explicit PendingCalls(Resource& holder, Atomic<std::ptrdiff_t>* withdrawals = nullptr) noexcept
      : holder_(holder), withdrawals_(withdrawals) {}
  ~PendingCalls() { abandon(); }

  [[nodiscard]] std::size_t waiting() const noexcept { return waiting_; }
  // Whether the calls that were withdrawn have come back too.
  [[nodiscard]] bool are_all_back() const noexcept { return calls_.empty(); }

  // `send` takes the call over, or throws and leaves it.
  template <class Send, class F, class... Args>
    requires is_promise<RemotePromise<F, Args...>>
  RemotePromise<F, Args...> issue(Send send, Site site, const std::stop_token& token, F&& function, Args&&... args) {
    using T = RemoteResult<F, Args...>;
    require_no_captures<std::decay_t<F>>();
    require_sendable<T, std::decay_t<Args>...>();
    (require_free_to_leave(args), ...);
    if (token.stop_requested()) return rejected<T>(cancellation_of("a call to another loop"));

    std::unique_ptr<RemoteCall> call = std::make_unique<CallOf<std::decay_t<F>, std::decay_t<Args>...>>(
        std::forward<F>(function), std::forward<Args>(args)...);
    auto& pending = *State<T>::template create<PendingCallFor<T>>();
    Promise<T> promise = PromiseAccess::adopt<T>(&pending);
    call->pending_ = &pending;
    call->site_ = site;
    calls_.push_back(pending);
    try {
      if (token.stop_possible()) watch(*call, token);
      if (current_context != nullptr) [[unlikely]] {
        call->extras().context = current_context->values;
      }
      trace_sent(call->outward());
      send(call);
    } catch (...) {
      pending.refuse(std::current_exception());
      return promise;
    }
    if (waiting_++ == 0) holder_.set_busy(true);
    return promise;
  }

  template <class Send, class F, class... Args>
    requires std::same_as<RemotePromise<F, Args...>, Uncallable>
  Uncallable issue(Send /*send*/, Site /*site*/, const std::stop_token& /*token*/, F&& /*function*/,
                   Args&&... /*args*/) {
    return {};
  }

  // Settles the promise of a call that has come back with an outcome.
  void complete(std::unique_ptr<RemoteCall> call) noexcept {
    trace_received(call->homeward());
    PendingCall& pending = *call->pending_;
    if (!pending.promise.is_pending()) return pending.refuse(nullptr);
    stop_waiting_for_one();
    call->failure_ ? refuse(*call) : call.release()->resolve(pending);
  }

  // No call may be completed after this.
  void abandon() noexcept;

 private:
  static void refuse(const RemoteCall& failed) noexcept;
  void watch(RemoteCall& call, const std::stop_token& token);
  void stop_waiting_for_one() noexcept {
    if (--waiting_ == 0) holder_.set_busy(false);
  }

  Resource& holder_;
  Atomic<std::ptrdiff_t>* withdrawals_;
  List<PendingCall> calls_;
  std::size_t waiting_ = 0;
};

// The failure of a call whose loop is ending under it.
std::exception_ptr cut_short(errc code, std::string_view what) noexcept;

// Owns a call on its way through the callee's loop, and gives it to `reply` when destroyed: finished, withdrawn, or
// failed with reply.unfinished() because that loop has ended.
template <class Reply>
class CallGuard {
 public:
  CallGuard(std::unique_ptr<RemoteCall> call, Reply&& reply) noexcept
      : call_(std::move(call)), reply_(std::move(reply)) {}
  CallGuard(CallGuard&&) noexcept = default;
  RONDO_ALWAYS_INLINE ~CallGuard() {
    if (!call_) return;
    if (!call_->has_outcome()) [[unlikely]] {
      call_->fail(reply_.unfinished());
    }
    reply_(std::move(call_));
  }

  [[nodiscard]] RemoteCall& call() const noexcept { return *call_; }

 private:
  std::unique_ptr<RemoteCall> call_;
  Reply reply_;
};

// Waits for a call's coroutine. It is made before the call starts, so that nothing can fail afterwards.
template <class Reply>
class SuspendedCall : Microtask, public Recycled {
 public:
  SuspendedCall() noexcept : Microtask(&act, {}) {}

  // `awaited` is what the call's start() gave, and the rest makes a CallGuard.
  static void await(std::unique_ptr<SuspendedCall> self, PromiseCore& awaited, auto&&... for_guard) noexcept {
    self->guard_.emplace(std::forward<decltype(for_guard)>(for_guard)...);
    awaited.subscribe(*self.release());
  }

 private:
  static void act(Microtask& microtask, Disposition disposition) noexcept {
    const std::unique_ptr<SuspendedCall> self(&static_cast<SuspendedCall&>(microtask));
    self->guard_->call().finish(disposition);  // NOLINT(bugprone-unchecked-optional-access)
  }

  std::optional<CallGuard<Reply>> guard_;
};

}  // namespace rondo::detail
