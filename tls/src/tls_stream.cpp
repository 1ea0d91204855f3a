// How a TLS stream begins, writes and ends.
#include "tls_stream.hpp"

#include <algorithm>
#include <array>
#include <rondo/detail/io_results.hpp>

namespace rondo::detail {
namespace {

constexpr std::size_t largest_record = std::size_t{16} << 10U;
constexpr std::size_t batch_size = 8 * largest_record;

}  // namespace

Ref<TlsStream> TlsStream::insert(SocketCore& socket, std::unique_ptr<TlsEngine> engine) {
  ByteStream& lower = socket.stream();
  auto stream = make_ref<TlsStream>(lower, std::move(engine));
  stream->open(lower.site());
  lower.set_consumer(*stream, *stream);
  lower.set_busy(false);
  socket.start(stream);
  return stream;
}

void TlsStream::change_ref(bool has_ref) noexcept {
  set_ref(has_ref);
  lower_->change_ref(has_ref);
}

void TlsStream::write(OutgoingPieces pieces) noexcept {
  if (!is_open() || failure_) return;
  if (pieces.size() == 1 && pieces.begin()->bytes.size() <= batch_size && is_drained()) {
    return encrypt({&pieces.begin()->bytes, 1});
  }
  const bool was_drained = is_drained();
  try {
    queue_.push(pieces);
  } catch (const std::bad_alloc&) {
    return fail_in_pending_phase(std::make_error_code(std::errc::not_enough_memory));
  }
  if (was_drained) advance_output();
}

void TlsStream::encrypt(std::span<const std::string_view> pieces) noexcept {
  constexpr std::size_t most_overhead = 128;  // of a record
  std::size_t size = 0;
  for (const std::string_view piece : pieces)
    size += piece.size() + (piece.size() / largest_record + 1) * most_overhead;
  try {
    engine_->output.reserve(size);
  } catch (const std::bad_alloc&) {
    return fail_in_pending_phase(std::make_error_code(std::errc::not_enough_memory));
  }
  for (const std::string_view piece : pieces) {
    if (const std::error_code failure = engine_->encrypt(piece)) return fail_in_pending_phase(failure);
  }
  send_output();
}

void TlsStream::encrypt_batch() noexcept {
  std::array<std::string_view, 8> views;
  const std::span pieces = queue_.peek(views);
  std::size_t size = 0;
  for (std::string_view& piece : pieces) size += (piece = piece.substr(0, batch_size - size)).size();
  encrypt(pieces);
  queue_.drop(size);
}

// A reader that keeps up would let one large write hold the loop, so after a few batches it goes on in the next turn.
void TlsStream::advance_output() noexcept {
  for (int batches = 0; !queue_.empty(); ++batches) {
    if (failure_ || !lower_->is_drained()) return;
    if (batches == 8) return continue_in_pending_phase([self = Ref(*this)] { self->on_sent(); });
    encrypt_batch();
  }
  if (end_called_ && !failure_ && !output_ended_) {
    send_close_notify();
    lower_->end();
  }
}

void TlsStream::on_sent() {
  if (!is_open() || is_closing_) return;
  advance_output();
  if (!tell_consumer([](StreamConsumer& consumer) { consumer.on_sent(); })) {
    fail(std::make_error_code(std::errc::not_enough_memory));
  }
}

void TlsStream::send_output() noexcept {
  std::string records = std::exchange(engine_->output, {});
  if (!records.empty() && !output_ended_) lower_->write({std::move(records)});
}

void TlsStream::send_close_notify() noexcept {
  if (output_ended_ || !engine_->is_established()) return;
  engine_->end();
  send_output();
  output_ended_ = true;
}

void TlsStream::end() noexcept {
  end_called_ = true;
  if (is_open() && queue_.empty()) advance_output();
}

// The transport has the limits on lingering, so it gets all the rest now.
void TlsStream::close(Linger linger) noexcept {
  if (!is_open() || std::exchange(is_closing_, true)) return;
  while (!queue_.empty() && !failure_) encrypt_batch();
  if (failure_) return abort();
  send_close_notify();
  set_busy(false);
  const Ref keep(*this);
  lower_->close(linger);
}

void TlsStream::abort() noexcept {
  if (ending_ == Ending::at_once) ending_ = Ending::reset;
  finish();
}

void TlsStream::fail_in_pending_phase(std::error_code failure) noexcept {
  failure_ = failure;
  defer_to_pending_phase([self = Ref(*this)] { self->fail(self->failure_); }, site());
}

// What was written before still arrives, and so does the alert that tells the peer why. A client whose certificate is
// refused may be sending already.
void TlsStream::fail(std::error_code failure) noexcept {
  if (!is_open()) return;
  const Ref keep(*this);
  failure_ = failure;
  if (failure.category() != tls::error_category()) return abort();
  const bool has_alert = !engine_->output.empty();
  send_output();
  ending_ = Ending::transport_lingers;
  lower_->close(has_alert && !engine_->is_established() ? Linger::until_peer_ends : Linger::until_delivered);
  finish();
}

void TlsStream::on_closed(std::error_code failure) noexcept {
  if (!failure_) failure_ = failure;
  ending_ = Ending::transport_lingers;
  finish();
}

void TlsStream::on_finish() noexcept {
  std::exchange(handshake_timer_, {}).cancel();
  if (failure_ && !is_closing_) {
    std::ignore = tell_consumer([this](StreamConsumer& consumer) {
      if (!held_.empty()) consumer.on_last_bytes(held_);
      if (input_ended_ && !std::exchange(end_was_told_, true)) consumer.on_input_end();
    });
  }
  if (current_loop->is_ending()) handshake_.clear();
  handshake_.resolve_all(failure_ ? failure_ : make_error_code(errc::cancelled));
  // Before the transport closes, since a consumer that was cut short by the loop's end may still ask for a reset.
  tell_closed(failure_);
  if (ending_ == Ending::reset || (ending_ == Ending::at_once && !queue_.empty())) {
    lower_->abort();
  } else if (ending_ == Ending::at_once) {
    send_close_notify();
    lower_->finish();
  }
  queue_.clear();
  std::string().swap(held_);
}

}  // namespace rondo::detail
