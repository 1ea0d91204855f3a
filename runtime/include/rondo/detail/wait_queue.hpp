// Calls that wait their turn, first in, first out. Only their loop's thread touches the queue.
//
//  - The queue owns its waiters. One that is destroyed unserved rejects with broken_promise.
//  - A waiter is either served or cancelled, so what is on offer is never handed to a call that has given up.
#pragma once

#include <concepts>
#include <exception>
#include <memory>
#include <rondo/detail/list.hpp>
#include <rondo/detail/stop_watcher.hpp>
#include <rondo/promise.hpp>
#include <stop_token>
#include <utility>

namespace rondo::detail {

struct Waiter : Link<Waiter>, Recycled {
  virtual ~Waiter() = default;
  virtual void reject(std::exception_ptr failure) = 0;

  // Leaves its queue, rejects and is destroyed.
  void cancel(std::exception_ptr failure) {
    unlink();
    std::unique_ptr<Waiter>(this)->reject(std::move(failure));
  }

  StopWatcher watcher;
};

// A waiter for a T. `Base` derives from Waiter.
template <class T, class Base = Waiter>
struct WaiterFor : Base {
  using Value = T;
  void reject(std::exception_ptr failure) final { resolver.reject(std::move(failure)); }
  Resolver<T> resolver;
};

// W derives from Waiter.
template <class W>
class WaitQueue {
 public:
  ~WaitQueue() { clear(); }

  // If `token` is stopped while it waits, on_stop(waiter) decides what happens. That usually calls cancel().
  template <std::derived_from<W> Added, std::invocable<Added&> OnStop>
  Promise<typename Added::Value> add(std::unique_ptr<Added> waiter, const std::stop_token& token, OnStop on_stop) {
    auto [promise, resolver] = make_promise<typename Added::Value>();
    waiter->resolver = std::move(resolver);
    waiter->watcher.watch(token, [&stopped = *waiter, on_stop] { on_stop(stopped); });
    waiters_.push_back(*waiter.release());
    return std::move(promise);
  }

  // For a waiter that settles its promise, and hears of a stop, in a way of its own. Destroying it takes it out.
  void push_back(std::unique_ptr<W> waiter) noexcept { waiters_.push_back(*waiter.release()); }

  // For a wait that has nothing to undo but what `after_cancel` does.
  template <std::invocable AfterCancel = decltype([] {})>
  auto wait(const char* operation, const std::stop_token& token, AfterCancel after_cancel = {}) {
    if (token.stop_requested()) return rejected<typename W::Value>(cancellation_of(operation));
    return add(std::make_unique<W>(), token, [operation, after_cancel](W& waiter) {
      waiter.cancel(cancellation_of(operation));
      after_cancel();
    });
  }

  [[nodiscard]] bool empty() const noexcept { return waiters_.empty(); }
  W& front() noexcept { return static_cast<W&>(waiters_.front()); }
  W& back() noexcept { return static_cast<W&>(waiters_.back()); }
  std::unique_ptr<W> pop() noexcept { return std::unique_ptr<W>(static_cast<W*>(&waiters_.pop_front())); }

  // False if `visit` returned false, which ends the walk.
  bool visit_while(auto&& visit) {
    return waiters_.visit_while([&](Waiter& waiter) { return visit(static_cast<W&>(waiter)); });
  }

  void resolve_all(const auto&... value) {
    while (!empty()) pop()->resolver.resolve(value...);
  }
  void reject_all(const std::exception_ptr& failure) {
    while (!empty()) pop()->reject(failure);
  }
  void clear() noexcept {
    while (!empty()) pop();
  }

 private:
  List<Waiter> waiters_;
};

// Waiters that hold nothing but their promise.
template <class T>
using Waiters = WaitQueue<WaiterFor<T>>;

}  // namespace rondo::detail
