// Running a loop, and the calls that act on the calling thread's loop.
#pragma once

#include <chrono>
#include <concepts>
#include <cstdint>
#include <memory>
#include <rondo/detail/launch.hpp>
#include <rondo/error.hpp>
#include <rondo/loop_options.hpp>
#include <rondo/phase.hpp>
#include <rondo/promise.hpp>
#include <stop_token>
#include <type_traits>
#include <utility>

namespace rondo {

// Runs `callback` after the current one, before any microtask.
template <std::invocable F>
void next_tick(F&& callback, detail::Site site = detail::Site::current()) {
  detail::LoopCore& loop = detail::require_loop("next_tick");
  detail::store_with_context(detail::as_storable(std::forward<F>(callback)), [&loop, site](auto&& stored) {
    loop.ticks.emplace_back(std::forward<decltype(stored)>(stored), site);
  });
}

// Runs `callback` after the current one and its ticks, in order with promise reactions.
template <std::invocable F>
void queue_microtask(F&& callback, detail::Site site = detail::Site::current()) {
  detail::LoopCore& loop = detail::require_loop("queue_microtask");
  using Stored = std::decay_t<decltype(detail::as_storable(std::forward<F>(callback)))>;
  auto& microtask = *new detail::FunctionMicrotask<Stored>(detail::as_storable(std::forward<F>(callback)), site);
  microtask.keep_context();
  loop.microtasks.push(microtask);
}

// Turns begun so far: 0 in main() and in the first timer pass.
std::uint64_t iteration();
Phase phase();

// The steady clock, or the loop's virtual one. It needs no loop.
time_point now() noexcept;

// Ends the loop: nothing runs after the current callback. The first code wins.
void exit_loop(int code = 0);

// Stopped when this loop is told to end. Long work should watch it.
std::stop_token this_stop_token();

// Bytes that this thread allocated and that are not yet freed, whichever thread holds them now.
inline std::size_t heap_size() noexcept { return detail::thread_heap_size(); }

namespace detail {

// The address of `slot_key<T>` names T.
template <class T>
inline constinit char slot_key = 0;

template <class T>
struct LocalSlot : Counted {
  template <class... Args>
  explicit LocalSlot(Args&&... args) : value(std::forward<Args>(args)...) {}
  T value;
};

Counted* find_loop_local(const char& key);
void add_loop_local(const char& key, Ref<Counted> slot);
[[noreturn]] void throw_no_loop_local();

template <class T, class... Args>
T& emplace_loop_local(Args&&... args) {
  auto slot = make_ref<LocalSlot<T>>(std::forward<Args>(args)...);
  add_loop_local(slot_key<T>, slot);
  return slot->value;
}

template <class F>
using MainResult = Awaited<std::invoke_result_t<F&>>;

template <class F>
concept MainFunction = std::invocable<F&> && (std::is_void_v<MainResult<F>> || std::is_same_v<MainResult<F>, int>);

// `start` is given the call of main, and decides when to make it.
template <class F, class Start>
int run_main(F& main, LoopOptions options, Start start) {
  const std::string name = options.name;
  MainOutcome<MainResult<F>> result;
  const LoopOutcome outcome = run_loop(
      std::make_shared<LoopLink>(), std::move(options), [&] { start([&] { result.call(main); }); }, Role::responsive);
  print_failure(outcome, name);
  if (outcome.code) return *outcome.code;
  if constexpr (std::is_void_v<MainResult<F>>) {
    return 0;
  } else {
    return result.value.value_or(0);
  }
}

[[noreturn]] void throw_unfinished(const LoopOutcome& outcome);

}  // namespace detail

// One T for each loop, made on first use and destroyed with the loop, newest first.
template <class T>
T& loop_local() {
  if (auto* slot = detail::find_loop_local(detail::slot_key<T>)) return static_cast<detail::LocalSlot<T>*>(slot)->value;
  if constexpr (std::is_default_constructible_v<T>) {
    return detail::emplace_loop_local<T>();
  } else {
    detail::throw_no_loop_local();
  }
}

// Runs `main`, then the loop until nothing ref'd is left, and returns the exit code.
template <detail::MainFunction F>
int run(F main, LoopOptions options = {}) {
  return detail::run_main(main, std::move(options), [](auto call) { call(); });
}

// The same, with `main` as a microtask, as the top level of an ES module is.
template <detail::MainFunction F>
int run_module(F main, LoopOptions options = {}) {
  return detail::run_main(main, std::move(options), [](auto call) { queue_microtask(call, {}); });
}

// Runs the loop to its end as run() does, then returns main's value. It throws whatever failure ended the loop.
template <std::invocable F>
detail::MainResult<F> block_on(F main, LoopOptions options = {}) {
  using T = detail::MainResult<F>;
  detail::MainOutcome<T> result;
  const detail::LoopOutcome outcome = detail::run_loop(
      std::make_shared<detail::LoopLink>(), std::move(options), [&] { result.call(main); }, detail::Role::responsive);
  if (result.failure) std::rethrow_exception(result.failure);
  if (outcome.failure) std::rethrow_exception(outcome.failure);
  if (!result.value) detail::throw_unfinished(outcome);
  if constexpr (!std::is_void_v<T>) return std::move(*result.value);
}

}  // namespace rondo
