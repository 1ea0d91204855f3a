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

template <class F, class... Args>
RemotePromise<F, Args...> submit_blocking_call(Site site, const std::stop_token& token, F&& function, Args&&... args) {
  static_assert(
      !is_promise<RemoteReturn<std::decay_t<F>, std::decay_t<Args>...>>,
      "rondo: offload_blocking's threads have no loop, so its function cannot return a promise. Use offload.");
  MailedCalls& calls = blocking_calls();
  if constexpr (is_promise<RemotePromise<F, Args...>>) {
    if (auto refusal = blocking_call_refusal()) return rejected<RemoteResult<F, Args...>>(refusal);
  }
  return calls.pending.issue([&](auto& call) { send_blocking_call(calls, call); }, site, token,
                             std::forward<F>(function), std::forward<Args>(args)...);
}

struct OffloadBlocking {
  template <NotStopToken F, class... Args>
  auto operator()(this UsedAt<OffloadBlocking> self, F&& function, Args&&... args) {
    return submit_blocking_call(self.site, {}, std::forward<F>(function), std::forward<Args>(args)...);
  }
  template <class F, class... Args>
  auto operator()(this UsedAt<OffloadBlocking> self, const std::stop_token& token, F&& function, Args&&... args) {
    return submit_blocking_call(self.site, token, std::forward<F>(function), std::forward<Args>(args)...);
  }
};

}  // namespace detail

// offload_blocking([token,] function, args...) runs function(args...) on a thread that has no loop, and gives its
// result on the calling loop. Once `token` is stopped, a call that has not started never will. `function` gets the
// token if it takes one first.
// It rejects with queue_full, leaving the arguments untouched, if too many calls are waiting for a thread.
inline constexpr detail::OffloadBlocking offload_blocking;

}  // namespace rondo
