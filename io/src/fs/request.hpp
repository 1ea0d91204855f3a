// One file operation, done whole in one job on the thread pool. Only a pipe that is not ready makes it need another.
//
//  - While it is in the pool, work() owns the subclass's fields and the file's state, and the loop touches neither.
//  - It never settles while it is in the pool, so a cancelled change is not still under way when the user hears of it.
//  - It settles once: in the poll phase, or in the pending phase if no thread took it.
//  - If the token is stopped by the time the job has finished, it is cancelled, whatever the work achieved.
//  - The loop and a deferred failure each hold a reference. The job needs none, since the loop's end waits for it.
#pragma once

#include <cerrno>
#include <exception>
#include <optional>
#include <rondo/detail/resource.hpp>
#include <rondo/detail/stop_watcher.hpp>
#include <rondo/promise.hpp>
#include <stop_token>
#include <string>

#include "../thread_pool.hpp"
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

// The unfinished requests of a queue, or of a loop.
struct Backlog {
  // A few are always let in, however large.
  [[nodiscard]] bool exceeds(std::size_t most_bytes) const noexcept { return count >= 8 && bytes >= most_bytes; }

  std::size_t count = 0;
  std::size_t bytes = 0;
};

class Request : public detail::Resource, public detail::Link<Request> {
 public:
  // Requests that take turns. The first is the one under way. Each holds a reference until it settles.
  struct Queue : detail::Counted {
    detail::List<Request> requests;
    Backlog backlog;
  };

  [[nodiscard]] std::string_view kind() const noexcept override { return call_.operation; }
  [[nodiscard]] const std::string& path() const noexcept { return call_.path; }

  void submit(Queue* queue = nullptr);
  // In place of submit(), for a mistake that is known at the call.
  void refuse(detail::LazyText mistake) noexcept;

  // For long work to ask between pieces.
  [[nodiscard]] bool is_cancelled() const noexcept { return call_.token.stop_requested(); }
  // Throws if it is cancelled or the loop is ending. Only for reads: a change that has begun is finished.
  void fail_if_abandoned() const;

  // The operation and its path.
  [[nodiscard]] std::string subject() const;
  // Throws an Error that begins with those.
  [[noreturn]] void fail(std::error_code code, const std::string& advice = "") const;
  [[noreturn]] void fail_with_errno() const { fail({errno, std::generic_category()}); }

 protected:
  explicit Request(Call call) : Resource(Nature::work), call_(std::move(call)) {}

  // On the thread pool. If it would block, it is called again when that is over.
  virtual std::optional<WouldBlock> work() = 0;
  // Takes the outcome from the work, and gives a task that hands it to the user.
  virtual detail::Task conclude(std::exception_ptr failure) = 0;
  // Lets go of all that belongs to the user.
  virtual void abandon() noexcept = 0;
  // The memory that its arguments hold.
  [[nodiscard]] virtual std::size_t payload_size() const noexcept { return 0; }
  // Asked when it is submitted with none ahead of it. If so, work() runs on the loop, and must not give WouldBlock.
  [[nodiscard]] virtual bool needs_no_thread() noexcept { return false; }
  // Whether it is accepted even if the backlog is full.
  [[nodiscard]] virtual bool is_essential() const noexcept { return false; }

 private:
  class Job final : public detail::BlockingJob {
   public:
    explicit Job(Request& request) noexcept : BlockingJob(Kind::file), request_(request) {}
    void on_notice() override { request_.on_job_done(); }

   private:
    void run() noexcept override { request_.work_and_catch(); }
    Request& request_;
  };

  [[nodiscard]] std::exception_ptr admit(Queue* queue) noexcept;
  void start_job() noexcept;
  void work_in_pending_phase() noexcept;
  void work_and_catch() noexcept;
  void on_job_done() noexcept;
  // Gives the failure, if it cannot wait.
  [[nodiscard]] std::exception_ptr await(WouldBlock blocked) noexcept;
  [[nodiscard]] std::exception_ptr cancellation() const noexcept;
  void on_stop();
  void fail_in_pending_phase(std::exception_ptr failure);
  detail::Task end(std::exception_ptr failure);
  void leave_backlog() noexcept;
  // Blocks. False if the work failed or has to wait for a pipe.
  bool finish_work_now() noexcept;
  void on_loop_end() noexcept override;

  const Call call_;
  const detail::LoopCore* loop_ = detail::current_loop;
  detail::Ref<Job> job_;
  detail::Ref<Queue> queue_;
  std::size_t counted_bytes_ = 0;  // in the backlogs
  detail::StopWatcher stop_watcher_;
  detail::Ref<Readiness> readiness_;
  std::optional<WouldBlock> blocked_;
  std::exception_ptr failure_;
  bool in_pool_ = false;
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
