// The part of a loop that inline code touches: the tick and microtask queues, and the way into a callback.
// Only the loop's own thread uses it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <rondo/detail/callback.hpp>
#include <rondo/detail/linkage.hpp>
#include <rondo/detail/list.hpp>
#include <rondo/detail/loop_link.hpp>
#include <rondo/detail/microtask.hpp>
#include <rondo/detail/observer.hpp>
#include <rondo/detail/ring.hpp>
#include <rondo/detail/slice.hpp>
#include <rondo/error.hpp>
#include <string_view>
#include <utility>

namespace rondo::detail {

class PromiseCore;

// Unique for each run of a loop. The high half names the thread.
enum class LoopId : std::uint64_t { none = 0 };

// One byte, so that a new coroutine sets it and the flag beside it with one store.
using Shortcuts = std::uint8_t;

struct SitedTask {
  template <class F>
  SitedTask(F&& function, Site where) : task(std::forward<F>(function)), site(where) {}
  Task task;
  Site site;
};

// The producer of a promise that is still pending: a coroutine, a resolver, one promise that follows another.
// A loop that ends abandons them, newest first, which breaks every cycle that promises can form.
struct PendingProducer : Link<PendingProducer> {
  using Abandon = void (*)(PendingProducer&) noexcept;
  explicit PendingProducer(Abandon how) : abandon(how) {}
  Abandon abandon;  // unlinks the producer
  std::uint64_t birth = 0;
};

// Promises that were rejected with no handler so far, oldest first. Each holds a producer's reference.
// They are linked to each other, since rejecting is how a lack of memory is reported.
class RejectionQueue : Pinned {
 public:
  [[nodiscard]] bool empty() const noexcept { return first_ == nullptr; }
  [[nodiscard]] std::size_t size() const noexcept { return size_; }
  [[nodiscard]] PromiseCore& front() const noexcept { return *first_; }
  void push(PromiseCore& promise) noexcept;
  PromiseCore& pop() noexcept;

 private:
  PromiseCore* first_ = nullptr;
  PromiseCore* last_ = nullptr;
  std::size_t size_ = 0;
};

class LoopCore : public Activity, Pinned {
 public:
  // Runs one callback, then the ticks and microtasks that it left. It does nothing once the loop is ending.
  template <class F>
  RONDO_ALWAYS_INLINE void dispatch(Site site, F&& callback) noexcept {
    if (is_ending()) [[unlikely]] {
      return;
    }
    running = site;
    ++callbacks[static_cast<std::size_t>(phase.get())];
    if (observation.traces) [[unlikely]] {
      observation.observer->on_step_begin(StepKind::callback);
    }
    try {
      std::forward<F>(callback)();
    } catch (...) {
      report_uncaught(std::current_exception());
    }
    if (observation.traces) [[unlikely]] {
      return end_traced_callback();
    }
    if (has_queued_work()) drain();
  }

  // Runs the ticks and microtasks that were queued outside a callback.
  void drain() noexcept;

  // Relaxed: the flag publishes nothing, and whoever sets it from outside also wakes the loop.
  [[nodiscard]] bool is_ending() const noexcept { return link->ending.load(std::memory_order_relaxed); }

  // Gives the failure to on_unhandled, or else ends the loop with it.
  void report_uncaught(std::exception_ptr failure) noexcept;
  void report_uncaught(std::exception_ptr failure, LazyText kind) noexcept;

  Ring<SitedTask> ticks;
  MicrotaskQueue microtasks;
  RejectionQueue rejections;
  const std::shared_ptr<LoopLink> link;

  // How many awaits a resumed coroutine may finish without a trip through the queue, and what the running one has left.
  Shortcuts shortcuts_per_resume = 0;
  Shortcuts* shortcuts_left = nullptr;

  void add_pending_producer(PendingProducer& producer) noexcept { add_pending_producer(producer, ++births); }
  void add_pending_producer(PendingProducer& producer, std::uint64_t birth) noexcept {
    producer.birth = birth;
    pending_producers.push_back(producer);
  }
  List<PendingProducer> pending_producers;
  std::uint64_t births = 0;

  Slice slice;
  // Until this time on the steady clock it spins rather than sleeps, unless its spin_interval is zero.
  std::int64_t expects_work_until = 0;
  const PromiseCore* unfinished_main = nullptr;

  [[nodiscard]] bool has_queued_work() const noexcept {
    return !microtasks.empty() || !ticks.empty() || !rejections.empty();
  }

 protected:
  explicit LoopCore(std::shared_ptr<LoopLink> shared) : link(std::move(shared)) {}
  ~LoopCore() = default;

 private:
  void end_traced_callback() noexcept;
};

RONDO_PER_THREAD LoopCore* current_loop = nullptr;
RONDO_PER_THREAD LoopId current_loop_id = LoopId::none;

[[noreturn]] void throw_empty(std::string_view operation);
[[noreturn]] void throw_no_loop(std::string_view operation);
// Says whether `owner` has ended or runs on another thread.
[[noreturn]] void throw_foreign(LoopId owner, std::string_view operation);

// Whether `loop` runs, or ran, on the calling thread.
bool is_of_this_thread(LoopId loop) noexcept;

inline LoopCore& require_loop(std::string_view operation) {
  LoopCore* loop = current_loop;
  if (loop == nullptr) [[unlikely]] {
    throw_no_loop(operation);
  }
  return *loop;
}

inline void require_owner(LoopId owner, std::string_view operation) {
  if (owner != current_loop_id) [[unlikely]] {
    throw_foreign(owner, operation);
  }
}

// For calls that have nothing left to do once the loop has ended: false then. It throws on another thread.
inline bool owner_is_running(LoopId owner, std::string_view operation) {
  if (owner == current_loop_id) [[likely]] {
    return true;
  }
  if (!is_of_this_thread(owner)) throw_foreign(owner, operation);
  return false;
}

// A post of Rondo's own, which has no caller to throw to: see Mailbox::offer(). If there is no room either, it waits
// for room or for memory, so the caller must hold no lock. A loop cannot wait for itself, and fails instead.
// False, with the task untouched, if the loop has ended or fails.
bool post_surely(Mailbox& target, Task&& task) noexcept;

// Destroys `holder` on the thread of `owner`, or here if that loop has ended.
void destroy_on_owner(LoopId owner, Task holder) noexcept;

template <class Owned>
[[gnu::noinline]] void release_by_mail(LoopId owner, Owned owned, void (*release)(Owned) noexcept) noexcept {
  struct Holder {
    Holder(Owned contents, void (*how)(Owned) noexcept) noexcept : held(std::move(contents)), release_held(how) {}
    Holder(Holder&&) noexcept = default;
    ~Holder() {
      if (held) release_held(std::move(held));
    }
    void operator()() const noexcept {}

    Owned held;
    void (*release_held)(Owned) noexcept;
  };
  destroy_on_owner(owner, Holder(std::move(owned), release));
}

// Calls release(owned) on the thread of `owner`. For destructors, which cannot throw wrong_thread.
template <class Owned>
RONDO_ALWAYS_INLINE inline void release_on_owner(LoopId owner, Owned owned, void (*release)(Owned) noexcept) noexcept {
  if (owner == current_loop_id || owner == LoopId::none || is_of_this_thread(owner)) [[likely]] {
    return release(std::move(owned));
  }
  release_by_mail(owner, std::move(owned), release);
}

}  // namespace rondo::detail
