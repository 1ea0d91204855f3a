// Deadlines and groups of tasks, on std::stop_token.
#pragma once

#include <chrono>
#include <concepts>
#include <cstddef>
#include <exception>
#include <rondo/detail/gathering.hpp>
#include <rondo/detail/handle.hpp>
#include <rondo/detail/wait_queue.hpp>
#include <rondo/promise.hpp>
#include <rondo/timers.hpp>
#include <stop_token>
#include <utility>

namespace rondo {
namespace detail {

// What with_timeout remembers. The function's promise, the timer and the outer token race, and the first disarms the
// others. The timer's callback holds the gathering, so the watcher needs no reference of its own.
struct Deadline {
  void disarm() {
    timer.cancel();
    outer_watcher.reset();
  }

  std::stop_source inner;
  Timer timer;
  StopWatcher outer_watcher;
};

template <class T>
void abort_deadline(Gathering<T, Deadline>& gathering, std::exception_ptr reason) {
  const Ref keep(gathering);
  gathering.notes.disarm();
  gathering.notes.inner.request_stop();
  gathering.reject(std::move(reason));
}

std::exception_ptr timeout_after(std::chrono::nanoseconds limit, Site site) noexcept;

// Shared by a TaskGroup and its unsettled tasks, so it outlives a group that is dropped. Only its loop touches it.
// Each increment of `running` is paired with one finish_task(), and there are joiners only while it is above zero.
struct GroupState : LoopOwned {
  ~GroupState() override;
  void request_stop() const;
  void finish_task(const std::exception_ptr& outcome);
  void settle_joiners();
  void on_last_handle() noexcept override;

  std::stop_source stop;
  StopWatcher outer_watcher;
  std::size_t running = 0;
  std::exception_ptr failure;  // the first real one, or else the first cancellation
  bool failure_seen = false;   // by a joiner
  Waiters<void> joiners;
};

}  // namespace detail

// Calls `function` with a stop token. If its promise has not settled after `limit`, stops that token and rejects with
// timed_out at once, whatever the function then does. Stopping `outer` does the same, with cancelled.
template <class Rep, class Period, std::invocable<std::stop_token> F>
auto with_timeout(std::chrono::duration<Rep, Period> limit, F function, const std::stop_token& outer = {},
                  detail::Site site = detail::Site::current()) {
  using T = detail::Awaited<std::invoke_result_t<F&, std::stop_token>>;
  using Gathering = detail::Gathering<T, detail::Deadline>;
  detail::require_loop("with_timeout");
  if (outer.stop_requested()) return rejected<T>(detail::cancellation_of("with_timeout"));

  return detail::gather<T, detail::Deadline>([&](Gathering& gathering) {
    const auto delay = detail::to_delay(limit);
    const auto time_out = [self = detail::Ref(gathering), delay, site] {
      detail::abort_deadline(*self, detail::timeout_after(delay, site));
    };
    gathering.notes.timer = set_timeout(time_out, delay, site);
    try {
      auto running = spawn(std::move(function), gathering.notes.inner.get_token());
      running.mark_handled();  // also if there is no memory to follow it
      gathering.add(std::move(running), "with_timeout", [](Gathering& self, detail::State<T>& state) {
        self.notes.disarm();
        state.is_rejected() ? self.reject(state.error()) : self.resolve(state.take());
      });
      gathering.notes.outer_watcher.watch(
          outer, [&gathering] { detail::abort_deadline(gathering, detail::cancellation_of("with_timeout")); });
    } catch (...) {
      detail::abort_deadline(gathering, std::current_exception());
    }
  });
}

// Only names the mistake: a promise has started already, and nothing could stop it.
template <class Rep, class Period, class T>
Promise<T> with_timeout(std::chrono::duration<Rep, Period> /*limit*/, Promise<T> promise,
                        const std::stop_token& /*outer*/ = {}) {
  static_assert(!detail::is_promise<Promise<T>>,
                "rondo: with_timeout takes a function, not a promise: [](std::stop_token token) { return f(token); }");
  return promise;
}

// Only names the mistake. Work that cannot hear of the timeout would run on unseen.
template <class Rep, class Period, class F>
  requires(!std::invocable<F, std::stop_token> && !detail::is_promise<F>)
auto with_timeout(std::chrono::duration<Rep, Period> /*limit*/, F function, const std::stop_token& /*outer*/ = {}) {
  static_assert(false,
                "rondo: the function of with_timeout must take a std::stop_token, and pass it to what it waits for: "
                "[](std::stop_token token) { return f(token); }");
  if constexpr (std::invocable<F&>) {
    return spawn(std::move(function));
  } else {
    return Promise<void>();
  }
}

// Tasks that fail together: the first failure stops the group's token. So does destroying a group that
// nobody is joining.
class TaskGroup {
 public:
  using bound_to_loop = std::true_type;

  // Stopping `outer` stops the group.
  explicit TaskGroup(const std::stop_token& outer);
  TaskGroup() : TaskGroup(std::stop_token()) {}
  TaskGroup(TaskGroup&&) noexcept = default;

  // Calls function(args...) now, with the group's token first if it takes one.
  template <class F, class... Args>
  void spawn(F&& function, Args&&... args) {
    const detail::Ref group(state_.on_its_loop("TaskGroup::spawn"));
    const auto call = [&] {
      if constexpr (detail::Spawnable<std::decay_t<F>, std::decay_t<Args>...>) {
        return rondo::spawn(std::forward<F>(function), std::forward<Args>(args)...);
      } else {
        return rondo::spawn(std::forward<F>(function), group->stop.get_token(), std::forward<Args>(args)...);
      }
    };
    ++group->running;  // before the call, which may join
    try {
      detail::start_and_react<detail::Awaited<decltype(call())>>(
          [&] { return detail::PromiseAccess::unwrap(call(), "TaskGroup::spawn"); },
          [group](detail::PromiseCore& state) { group->finish_task(state.is_rejected() ? state.error() : nullptr); });
    } catch (...) {
      group->finish_task(nullptr);  // the caller gets the exception instead
      throw;
    }
  }

  // Settles when every task has, and rejects with the first failure. Stopping `token` stops the group.
  Promise<void> join(const std::stop_token& token = {});

  void request_stop() { state_.on_its_loop("TaskGroup::request_stop").request_stop(); }
  [[nodiscard]] std::stop_token stop_token() const {
    return state_.on_its_loop("TaskGroup::stop_token").stop.get_token();
  }

 private:
  detail::Handle<detail::GroupState> state_;
};

}  // namespace rondo
