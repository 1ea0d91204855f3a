// How a public stream writes.
#include <rondo/detail/io_results.hpp>
#include <rondo/detail/stream_core.hpp>

namespace rondo::detail {
namespace {

// What a queued write holds: its bytes, and at most this for its waiter, its promise and the watch on its token.
std::size_t memory_of_write(const std::string& bytes) noexcept { return bytes.capacity() + 512; }

}  // namespace

Promise<void> StreamCore::write(std::string bytes, const std::stop_token& token) {
  if (token.stop_requested()) return rejected(cancellation("write"));
  if (!can_write()) return rejected_in_pending_phase<void>(wrong_direction("write"));
  if (end_called_) return rejected_in_pending_phase<void>(make_failure(errc::closed, name("write after end()")));
  if (!writes_.empty() && queued_memory_ + stream_->unsent() > most_unsent_bytes) close_with(errc::queue_full, true);
  if (!is_open_) return excused(rejected_in_pending_phase<void>(refusal("write")));
  has_written_ = true;
  try {
    return start_write(bytes, token);
  } catch (const std::bad_alloc&) {
    close_with(std::make_error_code(std::errc::not_enough_memory), true);  // later bytes must not follow a gap
    throw;
  }
}

Promise<void> StreamCore::start_write(std::string& bytes, const std::stop_token& token) {
  const bool begins = writes_.empty();
  if (begins) {
    stream_->write({std::move(bytes)});
    if (stream_->is_drained()) return resolved_in_turn();
  } else if (Write& last = writes_.back(); !last.has_begun) {
    queued_memory_ -= memory_of_write(last.bytes);
    const bool is_joined = last.shared.valid() && !token.stop_possible() && join_if_small(last.bytes, bytes);
    if (!is_joined && last.bytes.size() < last.bytes.capacity() / 8 * 7) last.bytes.shrink_to_fit();
    queued_memory_ += memory_of_write(last.bytes);
    if (is_joined) {
      queued_bytes_ += bytes.size();
      return last.shared;
    }
  }
  auto write = std::make_unique<Write>();
  write->has_begun = begins;
  if (!begins) write->bytes = std::move(bytes);  // NOLINT(bugprone-use-after-move): moved only if it begins
  return enqueue(std::move(write), token);
}

// A writer that never has to wait still lets the loop turn now and then.
Promise<void> StreamCore::resolved_in_turn() {
  if (current_loop->slice.allows_step()) return resolved();
  if (!next_turn_.valid()) {
    auto [promise, resolver] = make_promise();
    continue_in_pending_phase([self = Ref(*this), resolver = std::move(resolver)] {
      self->next_turn_ = {};
      resolver.resolve();
    });
    next_turn_ = std::move(promise);
  }
  return next_turn_;
}

Promise<void> StreamCore::end(const std::stop_token& token) {
  if (token.stop_requested()) return rejected(cancellation("end"));
  if (!can_write()) return rejected_in_pending_phase<void>(wrong_direction("end"));
  if (role_ == Role::standard_output) return write({}, token);
  if (output_ended_) return resolved();
  if (!is_open_) return excused(rejected_in_pending_phase<void>(refusal("end")));
  auto write = std::make_unique<Write>();
  write->ends_stream = true;
  return enqueue(std::move(write), token);
}

Promise<void> StreamCore::enqueue(std::unique_ptr<Write> owned, const std::stop_token& token) {
  Write& write = *owned;
  Promise<void> promise = excused(writes_.add(std::move(owned), token, [this](Write& stopped) { cancel(stopped); }));
  if (!write.has_begun) {
    queued_bytes_ += write.bytes.size();
    queued_memory_ += memory_of_write(write.bytes);
    if (!token.stop_possible()) write.shared = promise;
  }
  end_called_ |= write.ends_stream;
  if (&writes_.front() == &write) advance_writes();
  update();
  return promise;
}

Promise<void> StreamCore::excused(Promise<void> promise) const {
  return role_ == Role::standard_output ? std::move(promise) : marked_handled(std::move(promise));
}

void StreamCore::cancel(Write& write) {
  const Ref keep(*this);
  write.resolver.reject(cancellation(write.ends_stream ? "end" : "write"));
  if (write.has_begun || write.ends_stream) {
    write.cancelled = true;
  } else {
    queued_bytes_ -= write.bytes.size();
    queued_memory_ -= memory_of_write(write.bytes);
    delete &write;
  }
  update();
}

void StreamCore::on_sent() {
  advance_writes();
  update();
}

// The first write has always begun when this returns, unless a later call is on its way.
void StreamCore::advance_writes() {
  while (!writes_.empty()) {
    Write& write = writes_.front();
    if (!std::exchange(write.has_begun, true)) {
      queued_bytes_ -= write.bytes.size();
      queued_memory_ -= memory_of_write(write.bytes);
      write.ends_stream ? stream_->end() : stream_->write({std::move(write.bytes)});
    }
    if (!stream_->is_drained()) return;
    output_ended_ |= write.ends_stream;
    writes_.pop()->resolver.resolve();
    if (!writes_.empty() && !current_loop->slice.allows_step()) {
      return continue_in_pending_phase([self = Ref(*this)] { self->on_sent(); });
    }
  }
}

}  // namespace rondo::detail
