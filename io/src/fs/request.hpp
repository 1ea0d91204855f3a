// One file operation, done whole in one trip to libuv's threads. Only a pipe that is not ready makes it take another.
//
//  - While it is away, work() owns the subclass's fields and the file's state, and the loop touches neither.
//  - It never settles while it is away, so a cancelled change is not still under way when the user hears of it.
//  - It settles once: in the poll phase, or in the pending phase if it failed or was stopped while not away.
//  - If the token is stopped by the time it comes back, it is cancelled, whatever the work achieved.
//  - The loop, libuv and a deferred failure each hold a reference of their own.
#pragma once

#include <uv.h>

#include <exception>
#include <optional>
#include <rondo/detail/atomic.hpp>
#include <rondo/detail/resource.hpp>
#include <rondo/detail/stop_watcher.hpp>
#include <rondo/promise.hpp>
#include <stop_token>
#include <string>

#include "readiness.hpp"

namespace rondo::fs::impl {

// What the user asked for.
struct Call {
  const char* operation;
  std::string path;
  std::stop_token token;
  detail::Site site;
  std::optional<std::string> destination = std::nullopt;
};

class Request : public detail::Resource, public detail::Link<Request> {
 public:
  // Requests that take turns. The first is the one under way.
  using Queue = detail::List<Request>;

  [[nodiscard]] std::string_view kind() const noexcept override { return call_.operation; }
  [[nodiscard]] const std::string& path() const noexcept { return call_.path; }

  // `queue` outlives the request.
  void submit(Queue* queue = nullptr);
  // In place of submit(), for a mistake that is known at the call.
  void refuse(detail::LazyText mistake) noexcept;

  // For long work to ask between pieces.
  [[nodiscard]] bool is_cancelled() const noexcept { return call_.token.stop_requested(); }
  // Only a read gives up for this: a change that has begun is finished. Relaxed: the flag publishes nothing.
  [[nodiscard]] bool loop_has_ended() const noexcept { return loop_has_ended_.load(std::memory_order_relaxed); }

  // Throws an Error that names the operation and its path.
  [[noreturn]] void fail(std::error_code code, const std::string& advice = "") const;
  [[noreturn]] void fail_with_errno() const { fail({errno, std::generic_category()}); }

 protected:
  explicit Request(Call call) : Resource(Nature::work), call_(std::move(call)) {}

  // On one of libuv's threads. It is called again once the obstacle that it gave has gone.
  virtual std::optional<WouldBlock> work() = 0;
  // Takes the outcome from the work, and gives a task that hands it to the user.
  virtual detail::Task conclude(std::exception_ptr failure) = 0;
  // Lets go of all that belongs to the user.
  virtual void abandon() noexcept = 0;

 private:
  [[nodiscard]] std::string subject() const;
  void depart();
  void work_and_catch() noexcept;
  void come_back() noexcept;
  // Gives libuv's status.
  [[nodiscard]] int await(WouldBlock obstacle) noexcept;
  [[nodiscard]] std::exception_ptr cancellation() const noexcept;
  void on_stop();
  void fail_in_pending_phase(std::exception_ptr failure);
  detail::Task end(std::exception_ptr failure);
  void on_loop_end() noexcept override;

  const Call call_;
  uv_work_t trip_{};
  Queue* queue_ = nullptr;
  detail::StopWatcher stop_watcher_;
  detail::Ref<Readiness> readiness_;
  std::optional<WouldBlock> obstacle_;
  std::exception_ptr failure_;
  bool away_ = false;
  detail::Atomic<bool> loop_has_ended_{false};
};

// A request that gives a T.
template <class T>
class RequestFor : public Request {
 public:
  using Value = T;

  void report_to(detail::Callback<void(Result<T>)> callback) noexcept { callback_ = std::move(callback); }

  Promise<T> promise() {
    detail::require_loop(kind());
    auto [promise, resolver] = make_promise<T>();
    report_to([resolver = std::move(resolver)](Result<T> result) { resolver.settle(std::move(result)); });
    return std::move(promise);
  }

 protected:
  using Request::Request;

  // On the loop, after the work has succeeded.
  virtual detail::Stored<T> take() = 0;

 private:
  detail::Task conclude(std::exception_ptr failure) final {
    try {
      result_ = failure ? Result<T>::failure(std::move(failure)) : Result<T>::success(take());
    } catch (const std::bad_alloc&) {
      result_ = Result<T>::failure(std::current_exception());
    }
    return [self = detail::Ref(*this)] { std::exchange(self->callback_, {})(*std::move(self->result_)); };
  }

  void abandon() noexcept final { callback_.reset(); }

  detail::Callback<void(Result<T>)> callback_;
  std::optional<Result<T>> result_;
};

// A request that only succeeds or fails.
class Command : public RequestFor<void> {
 protected:
  using RequestFor::RequestFor;

 private:
  detail::Nothing take() final { return {}; }
};

template <class R>
Promise<typename R::Value> launch(const detail::Ref<R>& request, Request::Queue* queue = nullptr) {
  auto promise = request->promise();
  request->submit(queue);
  return promise;
}

}  // namespace rondo::fs::impl
