#include "request.hpp"

#include <rondo/detail/platform.hpp>

namespace rondo::fs::impl {
namespace {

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
  try {
    stop_watcher_.watch(call_.token, [this] { on_stop(); });
  } catch (const std::bad_alloc&) {
    return fail_in_pending_phase(std::current_exception());
  }
  queue_ = queue;
  if (queue != nullptr) queue->push_back(*this);
  // One that waits its turn leaves it to the one ahead to hold the loop.
  queue == nullptr || &queue->front() == this ? depart() : set_busy(false);
}

void Request::refuse(detail::LazyText mistake) noexcept {
  fail_in_pending_phase(
      detail::make_failure(std::errc::invalid_argument, [&] { return subject() + " (" + mistake.text() + ")"; }));
}

void Request::fail(std::error_code code, const std::string& advice) const {
  throw Error(code, advice.empty() ? subject() : subject() + " (" + advice + ")");
}

std::string Request::subject() const {
  std::string text = std::string(call_.operation) + " " + quote(call_.path);
  return call_.destination ? text + " to " + quote(*call_.destination) : text;
}

void Request::depart() {
  away_ = true;
  set_busy(true);
  retain();
  trip_.data = this;
  uv_queue_work(
      &detail::uv_loop_of_this_thread(), &trip_,
      [](uv_work_t* trip) { static_cast<Request*>(trip->data)->work_and_catch(); },
      [](uv_work_t* trip, int) { detail::Ref<Request>::adopt(static_cast<Request*>(trip->data))->come_back(); });
  detail::note_io();
}

void Request::work_and_catch() noexcept {
  obstacle_.reset();
  try {
    if (!is_cancelled()) obstacle_ = work();
  } catch (const std::bad_alloc&) {
    failure_ = detail::make_failure(std::errc::not_enough_memory, [this] { return subject(); });
  } catch (...) {
    failure_ = std::current_exception();
  }
}

void Request::come_back() noexcept {
  away_ = false;
  if (!is_open()) return;
  if (is_cancelled()) {
    failure_ = cancellation();
  } else if (obstacle_) {
    const int status = await(*obstacle_);
    if (status == 0) {
      set_busy(false);
      detail::interrupt_poll();  // virtual time may move again
      return;
    }
    failure_ = detail::make_uv_failure(status, [this] { return subject(); });
  }
  detail::dispatch_io(call_.site, end(std::move(failure_)));
}

int Request::await(WouldBlock obstacle) noexcept try {
  readiness_ = detail::make_ref<Readiness>();
  return readiness_->watch(obstacle, [this] { depart(); }, call_.site);
} catch (const std::bad_alloc&) {
  return UV_ENOMEM;
}

std::exception_ptr Request::cancellation() const noexcept {
  return detail::cancellation_of([this] { return subject(); });
}

void Request::on_stop() {
  if (!away_) return fail_in_pending_phase(cancellation());
  // This brings it back early if no thread has taken it yet.
  uv_cancel(reinterpret_cast<uv_req_t*>(&trip_));
  detail::note_io();
}

void Request::fail_in_pending_phase(std::exception_ptr failure) {
  const detail::Ref<Request> keep(*this);
  detail::defer_to_pending_phase(end(std::move(failure)), call_.site);
}

detail::Task Request::end(std::exception_ptr failure) {
  stop_watcher_.reset();
  if (readiness_) readiness_->finish();
  detail::Task report = conclude(std::move(failure));  // before the next request touches the file
  if (queue_ != nullptr) {
    const bool was_first = &queue_->front() == this;
    Link<Request>::unlink();
    if (was_first && !queue_->empty()) queue_->front().depart();
  }
  finish();
  return report;
}

// The loop has ended the readiness already, since that is newer.
void Request::on_loop_end() noexcept {
  loop_has_ended_.store(true, std::memory_order_relaxed);  // see loop_has_ended()
  stop_watcher_.reset();
  Link<Request>::unlink();
  abandon();
}

}  // namespace rondo::fs::impl
