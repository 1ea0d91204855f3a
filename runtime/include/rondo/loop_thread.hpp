// A loop on a thread of its own, for programs that have other threads.
#pragma once

#include <concepts>
#include <exception>
#include <future>
#include <rondo/detail/thread.hpp>
#include <rondo/loop_handle.hpp>
#include <rondo/loop_options.hpp>
#include <utility>

namespace rondo {
namespace detail {

// Fails the future, unless it has its outcome by then.
template <class T>
class Submission {
 public:
  explicit Submission(std::promise<T> outcome) noexcept : outcome_(std::move(outcome)) {}
  Submission(Submission&& other) noexcept
      : outcome_(std::move(other.outcome_)), owed_(std::exchange(other.owed_, false)) {}
  ~Submission() {
    if (owed_) fail(make_failure(errc::closed, "LoopThread::submit: the loop ended before the function finished"));
  }

  void fail(std::exception_ptr failure) {
    outcome_.set_exception(std::move(failure));
    owed_ = false;
  }

  void operator()(State<T>& state) {
    if (state.is_rejected()) {
      outcome_.set_exception(state.error());
    } else if constexpr (std::is_void_v<T>) {
      outcome_.set_value();
    } else {
      try {
        outcome_.set_value(state.take());
      } catch (...) {
        outcome_.set_exception(std::current_exception());
      }
    }
    owed_ = false;
  }

 private:
  std::promise<T> outcome_;
  bool owed_ = true;
};

}  // namespace detail

class LoopThread {
 public:
  // Returns once the loop is running, or throws why it could not start.
  explicit LoopThread(LoopOptions options = {.name = "loop thread"});
  LoopThread(const LoopThread&) = delete;
  LoopThread& operator=(const LoopThread&) = delete;
  // Runs what has been posted and submitted, then ends the loop without waiting for its timers or I/O.
  ~LoopThread();

  [[nodiscard]] const LoopHandle& handle() const noexcept { return handle_; }

  // Runs `function`, which may be a coroutine, on the loop. Any thread may call this.
  template <std::invocable F>
  auto submit(F function) const {
    using T = detail::Awaited<std::invoke_result_t<F&>>;
    std::promise<T> outcome;
    std::future<T> future = outcome.get_future();
    handle_.post([function = std::move(function), owed = detail::Submission<T>(std::move(outcome))]() mutable {
      try {
        detail::react(detail::PromiseAccess::unwrap(spawn(std::move(function)), "submit"), std::move(owed));
      } catch (...) {
        owed.fail(std::current_exception());  // NOLINT(bugprone-use-after-move): it is untouched then
      }
    });
    return future;
  }

  // Lets the loop run dry, waits for that and returns its exit code.
  int join();

 private:
  LoopHandle handle_;
  detail::Ref<detail::Notice> end_;  // made beforehand, so that the destructor needs no memory
  KeepAlive hold_;
  int exit_code_ = 0;
  detail::Thread thread_;
};

}  // namespace rondo
