// Reaching a loop from other threads.
#pragma once

#include <concepts>
#include <memory>
#include <rondo/detail/mailed_calls.hpp>
#include <rondo/promise.hpp>
#include <stop_token>
#include <utility>

namespace rondo {

class LoopHandle;

namespace detail {

// Null for a handle to no loop.
LoopLink* link_of(const LoopHandle& handle) noexcept;
bool post_surely(const LoopHandle& target, Task&& task) noexcept;

// Throws queue_full if the loop, which may be null, has too many tasks waiting.
void require_room(const LoopLink* loop, const char* operation);
void send_context_with(Task& task);
void trace_as_message(Task& task);
MailedCalls& handle_calls();
void send_call(const std::shared_ptr<LoopLink>& target, MailedCalls& calls, std::unique_ptr<RemoteCall>& call);

template <class F>
concept NotStopToken = !std::same_as<std::decay_t<F>, std::stop_token>;

}  // namespace detail

// Any thread may copy and use it, also after the loop has ended. It does not keep the loop alive.
class LoopHandle {
 public:
  // A handle to no loop, which acts like one to a loop that has ended.
  LoopHandle() = default;
  explicit LoopHandle(std::shared_ptr<detail::LoopLink> link) noexcept : link_(std::move(link)) {}

  // Runs `callback` in the loop's poll phase, in order with this thread's other posts. False once the loop has ended.
  // What it accepts runs, unless the loop is forced to end. The captures are not checked for being Sendable.
  // It throws queue_full, with `callback` untouched, once millions of tasks are waiting.
  template <std::invocable F>
  bool post(F&& callback, detail::Site site = detail::Site::current()) const {
    detail::require_room(link_.get(), "LoopHandle::post");
    detail::Task task = [site, function = std::forward<F>(callback)]() mutable {
      detail::current_loop->running = site;
      if constexpr (detail::ReturnsPromise<std::decay_t<F>>) {
        detail::call_and_keep(std::move(function));
      } else {
        function();
      }
    };
    if (detail::current_context != nullptr) [[unlikely]] {
      detail::send_context_with(task);
    }
    if (detail::observation.traces) [[unlikely]] {
      detail::trace_as_message(task);
    }
    return link_ && link_->post(std::move(task));
  }

  // Runs function(args...) on that loop, and gives its result on the calling loop. It rejects with `closed` if that
  // loop ends first.
  template <detail::NotStopToken F, class... Args>
  auto call(this detail::UsedAt<LoopHandle> self, F&& function, Args&&... args) {
    return self.object.issue(self.site, {}, std::forward<F>(function), std::forward<Args>(args)...);
  }

  // A call that has not started never will, once `token` is stopped. `function` gets the token if it takes one first.
  template <class F, class... Args>
  auto call(this detail::UsedAt<LoopHandle> self, const std::stop_token& token, F&& function, Args&&... args) {
    return self.object.issue(self.site, token, std::forward<F>(function), std::forward<Args>(args)...);
  }

  bool operator==(const LoopHandle&) const = default;

 private:
  friend detail::LoopLink* detail::link_of(const LoopHandle& handle) noexcept;

  template <class... FunctionAndArgs>
  auto issue(detail::Site site, const std::stop_token& token, FunctionAndArgs&&... function_and_args) const {
    detail::MailedCalls& calls = detail::handle_calls();
    return calls.pending.issue([&](auto& remote) { detail::send_call(link_, calls, remote); }, site, token,
                               std::forward<FunctionAndArgs>(function_and_args)...);
  }

  std::shared_ptr<detail::LoopLink> link_;
};

LoopHandle this_loop();

// Holds a loop open until its last copy is destroyed or reset, on any thread.
class KeepAlive {
 public:
  KeepAlive() = default;
  void reset() noexcept { hold_.reset(); }

 private:
  friend KeepAlive keep_alive(detail::Site site);
  friend class LoopThread;

  KeepAlive(detail::Resource::Nature nature, detail::Site site);

  std::shared_ptr<detail::Resource> hold_;
};

[[nodiscard]] KeepAlive keep_alive(detail::Site site = detail::Site::current());

}  // namespace rondo
