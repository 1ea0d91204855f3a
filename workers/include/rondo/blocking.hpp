// Calls that sleep, on threads that come and go, so that they hold up neither a loop nor a pool's workers.
#pragma once

#include <memory>
#include <rondo/detail/mailed_calls.hpp>
#include <rondo/loop_handle.hpp>
#include <stop_token>
#include <utility>

namespace rondo {
namespace detail {

MailedCalls& blocking_calls();
// Null if there is room for a call.
std::exception_ptr blocking_call_refusal();
void send_blocking_call(MailedCalls& calls, std::unique_ptr<RemoteCall>& call);

}  // namespace detail

// Runs function(args...) on a thread that has no loop, and gives its result on the calling loop. Once `token` is
// stopped, a call that has not started never will. `function` gets the token if it takes one first.
// It rejects with queue_full, leaving the arguments untouched, if too many calls are waiting for a thread.
template <class F, class... Args>
detail::RemotePromise<F, Args...> offload_blocking(const std::stop_token& token, F&& function, Args&&... args) {
  static_assert(
      !detail::is_promise<detail::RemoteReturn<std::decay_t<F>, std::decay_t<Args>...>>,
      "rondo: offload_blocking's threads have no loop, so its function cannot return a promise. Use offload.");
  detail::MailedCalls& calls = detail::blocking_calls();
  if constexpr (detail::is_promise<detail::RemotePromise<F, Args...>>) {
    if (auto refusal = detail::blocking_call_refusal()) return rejected<detail::RemoteResult<F, Args...>>(refusal);
  }
  return calls.pending.issue([&](auto& call) { detail::send_blocking_call(calls, call); }, token,
                             std::forward<F>(function), std::forward<Args>(args)...);
}

template <detail::NotStopToken F, class... Args>
auto offload_blocking(F&& function, Args&&... args) {
  return offload_blocking(std::stop_token(), std::forward<F>(function), std::forward<Args>(args)...);
}

}  // namespace rondo
