#include "request.hpp"

#include <rondo/detail/io_results.hpp>
#include <rondo/detail/platform.hpp>
#include <utility>

namespace rondo::fs::impl {
namespace {

constexpr std::size_t most_bytes_in_queue = std::size_t{256} << 20U;
constexpr std::size_t most_bytes_on_loop = std::size_t{1} << 30U;

constinit thread_local Backlog backlog_of_loop;

bool has_nul(const std::string& path) { return path.find('\0') != std::string::npos; }

// A NUL would end the text of the error.
std::string quote(const std::string& path) {
  std::string quoted = "'";
  for (const char& byte : path) quoted += byte == '\0' ? std::string_view("\\0") : std::string_view(&byte, 1);
  return quoted + "'";
}

}  // namespace

void Request::submit(Queue* queue) {
  open(call_.site);
  if (is_cancelled()) return on_stop();
  if (has_nul(call_.path) || (call_.destination && has_nul(*call_.destination))) {
    return refuse("a path cannot hold a NUL byte");
  }
  if (std::exception_ptr failure = admit(queue)) return fail_in_pending_phase(std::move(failure));
  // One that waits its turn leaves it to the one ahead to hold the loop.
  if (queue != nullptr && &queue->requests.front() != this) return set_busy(false);
  needs_no_thread() ? work_in_pending_phase() : start_job();
}

std::exception_ptr Request::admit(Queue* queue) noexcept try {
  const bool queue_is_full = queue != nullptr && queue->backlog.exceeds(most_bytes_in_queue);
  if ((queue_is_full || backlog_of_loop.exceeds(most_bytes_on_loop)) && !is_essential()) {
    fail(errc::queue_full, queue_is_full ? "256 MiB of calls wait for this file; await some before making more"
                                         : "1 GiB of file calls wait on this loop; await some before making more");
  }
  job_ = detail::make_ref<Job>(*this);
  stop_watcher_.watch(call_.token, [this] { on_stop(); });

  constexpr std::size_t promise_and_subclass = 384;  // roughly, with the allocator's rounding
  counted_bytes_ = sizeof(Request) + sizeof(Job) + promise_and_subclass + call_.path.capacity() + payload_size();
  ++backlog_of_loop.count;
  backlog_of_loop.bytes += counted_bytes_;
  if (queue != nullptr) {
    queue_ = detail::Ref(*queue);
    queue->requests.push_back(*this);
    ++queue->backlog.count;
    queue->backlog.bytes += counted_bytes_;
  }
  return nullptr;
} catch (...) {
  return std::current_exception();
}

void Request::leave_backlog() noexcept {
  const std::size_t bytes = std::exchange(counted_bytes_, 0);
  if (bytes == 0) return;
  --backlog_of_loop.count;
  backlog_of_loop.bytes -= bytes;
  if (!queue_) return;
  Link<Request>::unlink();
  --queue_->backlog.count;
  queue_->backlog.bytes -= bytes;
  queue_.reset();
}

void Request::refuse(detail::LazyText mistake) noexcept {
  fail_in_pending_phase(
      detail::make_failure(std::errc::invalid_argument, [&] { return subject() + " (" + mistake.text() + ")"; }));
}

void Request::fail(std::error_code code, const std::string& advice) const {
  throw Error(code, advice.empty() ? subject() : subject() + " (" + advice + ")");
}

void Request::fail_if_abandoned() const {
  if (is_cancelled() || loop_->is_ending()) fail(errc::cancelled);
}

std::string Request::subject() const {
  std::string text = std::string(call_.operation) + " " + quote(call_.path);
  return call_.destination ? text + " to " + quote(*call_.destination) : text;
}

void Request::start_job() noexcept {
  try {
    job_->submit();
    in_pool_ = true;
    set_busy(true);
  } catch (const std::system_error& error) {
    fail_in_pending_phase(
        detail::make_failure(error.code(), [this] { return subject() + " (cannot start a thread)"; }));
  } catch (const std::bad_alloc&) {
    fail_in_pending_phase(std::current_exception());
  }
}

void Request::work_in_pending_phase() noexcept {
  detail::continue_in_pending_phase([self = detail::Ref(*this)] {
    if (!self->is_open()) return;
    self->work_and_catch();
    self->end(self->is_cancelled() ? self->cancellation() : std::move(self->failure_))();
  });
}

void Request::work_and_catch() noexcept {
  blocked_.reset();
  try {
    if (!is_cancelled()) blocked_ = work();
  } catch (const std::bad_alloc&) {
    failure_ = detail::make_failure(std::errc::not_enough_memory, [this] { return subject(); });
  } catch (...) {
    failure_ = std::current_exception();
  }
}

void Request::on_job_done() noexcept {
  const detail::Ref<Request> keep(*this);
  in_pool_ = false;
  if (is_cancelled()) {
    failure_ = cancellation();
  } else if (blocked_) {
    failure_ = await(*blocked_);
    if (!failure_) return set_busy(false);
  }
  detail::current_loop->dispatch(call_.site, end(std::move(failure_)));
}

std::exception_ptr Request::await(WouldBlock blocked) noexcept try {
  readiness_ = detail::make_ref<Readiness>();
  readiness_->await(blocked, [this] { start_job(); }, call_.site);
  return nullptr;
} catch (const Error& error) {
  return detail::make_failure(error.code(), [this] { return subject(); });
} catch (const std::bad_alloc&) {
  return detail::make_failure(std::errc::not_enough_memory, [this] { return subject(); });
}

std::exception_ptr Request::cancellation() const noexcept {
  return detail::cancellation_of([this] { return subject(); });
}

void Request::on_stop() {
  if (in_pool_ && !job_->withdraw()) return;
  in_pool_ = false;
  fail_in_pending_phase(cancellation());
}

void Request::fail_in_pending_phase(std::exception_ptr failure) {
  const detail::Ref<Request> keep(*this);
  detail::defer_to_pending_phase(end(std::move(failure)), call_.site);
}

detail::Task Request::end(std::exception_ptr failure) {
  stop_watcher_.reset();
  if (readiness_) readiness_->finish();
  detail::Task report = conclude(std::move(failure));  // before the next request touches the file
  const detail::Ref<Queue> queue = queue_;
  const bool was_first = queue && &queue->requests.front() == this;
  leave_backlog();
  if (was_first && !queue->requests.empty()) queue->requests.front().start_job();
  finish();
  return report;
}

bool Request::finish_work_now() noexcept {
  if (!in_pool_) {
    if (blocked_) return false;
    job_->submit();  // cannot throw: the first of the queue has started a thread
  }
  job_->wait();
  in_pool_ = false;
  return !failure_ && !blocked_;
}

// Whichever request of a queue hears of the end first finishes them all, in order, but none after one that fails.
void Request::on_loop_end() noexcept {
  stop_watcher_.reset();
  if (const detail::Ref<Queue> queue = queue_) {
    for (bool goes_on = true; !queue->requests.empty();) {
      Request& next = queue->requests.front();
      goes_on = goes_on && next.finish_work_now();
      next.leave_backlog();
    }
  }
  if (std::exchange(in_pool_, false)) job_->wait();
  leave_backlog();
  abandon();
}

}  // namespace rondo::fs::impl
