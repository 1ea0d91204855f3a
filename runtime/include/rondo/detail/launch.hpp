// Starting a loop on the calling thread: what run(), workers and pools have in common.
#pragma once

#include <exception>
#include <memory>
#include <optional>
#include <rondo/detail/loop_link.hpp>
#include <rondo/detail/thread.hpp>
#include <rondo/loop_options.hpp>
#include <rondo/promise.hpp>
#include <string>
#include <utility>

namespace rondo::detail {

inline constexpr int exit_code_stuck = 13;

// Whether a long callback is a stall by default, or what the loop is for.
enum class Role : std::uint8_t { responsive, worker };

struct LoopOutcome {
  std::optional<int> code;               // empty if the loop ran dry
  std::exception_ptr failure;            // what ended it, if anything did
  std::string failure_kind = "failure";  // or, for example, "unhandled rejection"
  bool started = true;                   // false if the system could not give it what a loop needs
  std::optional<std::string> stuck{};    // if it ran dry before its main coroutine had finished: " at ...", or empty

  static LoopOutcome failure_to_start(std::exception_ptr cause) noexcept {
    return {.code = exit_code_failed, .failure = std::move(cause), .started = false};
  }

  // The failure, or one that names an exit code other than 0. Null after a clean end.
  [[nodiscard]] std::exception_ptr cause(const std::string& loop_name) const noexcept;
};

// Runs a loop to its end, with `main` as the first callback. Throws only if this thread is running one already.
LoopOutcome run_loop(std::shared_ptr<LoopLink> link, LoopOptions options, Task main, Role role = Role::worker);

// Prints the failure, or that main was stuck, if either is so.
void print_failure(const LoopOutcome& outcome, const std::string& loop_name) noexcept;

// Ends the calling thread's loop as an uncaught `failure` does, without asking on_unhandled.
void fail_loop(std::exception_ptr failure) noexcept;

// Refuses further posts to this loop, and ends it once those that it has accepted have run.
void end_loop_after_mail() noexcept;

// On a loop, for a thread that is about to exit.
void join_ending_thread(Thread& thread);

// How a loop's main function came out. Both fields are empty while it has not finished.
template <class T>
struct MainOutcome {
  std::optional<Stored<T>> value;
  std::exception_ptr failure;

  // Calls `main`, which outlives the loop. A failure goes on as an uncaught exception or an unhandled rejection.
  template <class F>
  void call(F& main) {
    try {
      if constexpr (ReturnsPromise<F>) {
        follow(main());
      } else {
        value.emplace(invoke_for_value(main));
      }
    } catch (...) {
      failure = std::current_exception();
      throw;
    }
  }

 private:
  void follow(Promise<T> promise) {
    current_loop->unfinished_main = &PromiseAccess::state(promise, "main");
    react(PromiseAccess::unwrap(std::move(promise), "main"), [this](State<T>& state) {
      current_loop->unfinished_main = nullptr;
      if (state.is_fulfilled()) {
        value.emplace(state.take());
      } else {
        failure = state.error();
        rejected(failure);
      }
    });
  }
};

}  // namespace rondo::detail
