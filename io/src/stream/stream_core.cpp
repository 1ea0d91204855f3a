// How a public stream begins and ends.
#include <rondo/detail/descriptor_stream.hpp>
#include <rondo/detail/io_results.hpp>
#include <rondo/detail/stream_core.hpp>

namespace rondo::detail {

void StreamCore::start(Ref<ByteStream> stream) noexcept {
  stream_ = std::move(stream);
  stream_->set_consumer(*this, *this);
  is_reading_ = wants_input();
  stream_->set_reading(is_reading_);
  stream_->set_busy(is_busy());
}

void StreamCore::update() {
  if (!is_open_) return;
  if (!has_handles() && reads_.empty()) inbox_.clear();
  if ((input_ended_ || !can_read()) && (output_ended_ || !can_write())) return close();
  // A reset tells the peer that a write was cut short. Where there is none, the rest is still sent if it can be.
  if (is_abandoned()) return close_with(errc::closed, !writes_.empty() && stream_->transport().medium() == Medium::tcp);
  if (const bool wants = wants_input(); std::exchange(is_reading_, wants) != wants) stream_->set_reading(wants);
  stream_->set_busy(is_busy());
}

// A child keeps the loop alive itself. A daemon that has inherited its pipe must not, unless somebody reads.
bool StreamCore::is_busy() const noexcept {
  return role_ == Role::from_child ? !reads_.empty() : is_reading_ || !writes_.empty();
}

// Nobody can use it any more, and nobody waits for it.
bool StreamCore::is_abandoned() {
  if (has_handles() || !reads_.empty()) return false;
  if (!writes_.visit_while([](const Write& write) { return write.cancelled; })) return false;
  return input_ended_ || !can_read() || (role_ != Role::from_child && close_listeners_.listener_count() == 0);
}

void StreamCore::close() {
  if (role_ != Role::standard_output) close_with(errc::closed, !writes_.empty());
}

void StreamCore::abort() {
  if (role_ != Role::standard_output) close_with(errc::closed, true);
}

void StreamCore::close_with(std::error_code reason, bool is_cut_short) {
  if (!std::exchange(is_open_, false)) return;
  const Ref self(*this);
  close_reason_ = reason;
  const bool has_ended = input_ended_ && (output_ended_ || !can_write());
  if (!is_broken() && !has_ended) {
    inbox_.clear();
    input_ended_ = false;
  }
  deliver_input();
  if (!writes_.empty()) writes_.reject_all(refusal("write"));
  queued_bytes_ = queued_memory_ = 0;
  if (close_listeners_.listener_count() != 0) {
    defer_to_close_phase([listeners = std::move(close_listeners_), cause = breakage()] { listeners.emit(cause); },
                         stream_->site());
  }
  is_cut_short ? stream_->abort() : stream_->close(ByteStream::Linger::until_delivered);
}

void StreamCore::on_closed(std::error_code failure) noexcept {
  if (failure) return close_with(failure, true);
  if (!std::exchange(is_open_, false)) return;
  // The loop is ending, which is what the promises say when they are dropped.
  if (!writes_.empty()) stream_->abort();
  reads_.clear();
  writes_.clear();
  queued_bytes_ = queued_memory_ = 0;
  std::exchange(close_listeners_, {});
}

void StreamCore::add_close_listener(CloseListener listener) {
  if (is_open_) {
    close_listeners_.on(std::move(listener));
  } else {
    defer_to_close_phase([listener = std::move(listener), cause = breakage()]() mutable { listener(cause); },
                         stream_->site());
  }
}

std::string StreamCore::name(std::string_view operation) const {
  return std::string(operation) + " on " + description();
}

std::exception_ptr StreamCore::refusal(std::string_view operation) const noexcept {
  const char* cause = close_reason_ == errc::cancelled    ? ", whose server closed"
                      : close_reason_ == errc::queue_full ? ", closed because writes piled up without being awaited"
                                                          : "";
  return make_failure(close_reason_, [&] { return name(operation) + cause; });
}

std::exception_ptr StreamCore::wrong_direction(std::string_view operation) const noexcept {
  return make_failure(std::errc::operation_not_supported,
                      [&] { return name(operation) + ", which can only be " + (can_read() ? "read" : "written"); });
}

std::exception_ptr StreamCore::cancellation(std::string_view operation) const noexcept {
  return cancellation_of([&] { return name(operation); });
}

}  // namespace rondo::detail
