// How a TLS stream shakes hands and reads.
#include <array>
#include <rondo/detail/io_results.hpp>
#include <rondo/loop.hpp>

#include "tls_stream.hpp"

namespace rondo::detail {

Promise<std::error_code> TlsStream::shake_hands(std::chrono::milliseconds timeout, const std::stop_token& token) {
  Promise<std::error_code> outcome = handshake_.wait("tls::connect", token);
  outcome.mark_handled();  // in case the rest throws
  on_bytes({});
  if (!is_open()) return outcome;
  handshake_timer_ = set_timeout([this, timeout] { on_handshake_timer(timeout, true); }, timeout, site()).unref();
  return outcome;
}

// This loop may have been late to answer the peer's last bytes, so the time begins anew with them, but only once.
void TlsStream::on_handshake_timer(std::chrono::milliseconds timeout, bool may_extend) {
  const Ref keep(*this);
  lower_->read_now();
  if (!is_open() || engine_->is_established()) return;
  const auto left = timeout - (now() - last_heard_);
  if (!may_extend || left.count() <= 0) return fail(errc::timed_out);
  try {
    handshake_timer_ = set_timeout([this, timeout] { on_handshake_timer(timeout, false); }, left, site()).unref();
  } catch (const std::bad_alloc&) {
    fail(std::make_error_code(std::errc::not_enough_memory));
  }
}

void TlsStream::on_bytes(std::string_view bytes) {
  // A peer can ask for answers, such as refusals to renegotiate, and never read them.
  constexpr std::size_t most_unsent = std::size_t{1} << 20U;
  if (!engine_->is_established()) last_heard_ = now();
  take_records(bytes);
  if (!is_open() || is_closing_) return;
  if (failure_) return fail(failure_);
  if (lower_->unsent() > most_unsent) return fail(errc::queue_full);
  send_output();
  if (input_ended_) deliver_held();
  update_reading();
}

// An alert among them says more than the reset that followed it.
void TlsStream::on_last_bytes(std::string_view bytes) {
  is_reading_ = false;
  take_records(bytes);
}

void TlsStream::take_records(std::string_view bytes) {
  // For one read of the transport, and the record that was begun before it.
  std::array<char, std::size_t{80} << 10U> room;
  for (bool has_more = true; has_more && is_open() && !is_closing_ && !input_ended_ && !failure_;) {
    const TlsEngine::Decrypted result = engine_->decrypt(bytes, room);
    has_more = result.count == room.size();
    input_ended_ = result.has_ended;
    failure_ = result.failure;
    if (engine_->is_established() && !handshake_.empty()) {
      std::exchange(handshake_timer_, {}).cancel();
      handshake_.resolve_all(std::error_code());
    }
    const std::string_view plain(room.data(), result.count);
    if (!is_reading_ || !held_.empty() || failure_) {
      held_ += plain;
    } else if (!plain.empty() && !tell_consumer([&](StreamConsumer& consumer) { consumer.on_bytes(plain); })) {
      throw std::bad_alloc();
    }
  }
}

void TlsStream::on_input_end() {
  if (!input_ended_) fail(code_of_kind(tls::errc::truncated));
}

void TlsStream::on_peer_ended() {
  if (!tell_consumer([](StreamConsumer& consumer) { consumer.on_peer_ended(); })) throw std::bad_alloc();
}

void TlsStream::set_reading(bool is_reading) noexcept {
  if (is_closing_) return;
  const bool resumes = !std::exchange(is_reading_, is_reading) && is_reading;
  if (resumes && !held_.empty()) defer_to_pending_phase([self = Ref(*this)] { self->deliver_held(); }, site());
  update_reading();
}

void TlsStream::read_now() noexcept {
  const Ref keep(*this);
  deliver_held();
  lower_->read_now();
}

void TlsStream::deliver_held() noexcept {
  const auto may_tell = [this] { return is_open() && !is_closing_; };
  const auto push = [&](StreamConsumer& consumer) {
    if (may_tell() && is_reading_ && !held_.empty()) consumer.on_bytes(std::exchange(held_, {}));
    if (may_tell() && input_ended_ && held_.empty() && !std::exchange(end_was_told_, true)) consumer.on_input_end();
  };
  if (!tell_consumer(push)) return fail(std::make_error_code(std::errc::not_enough_memory));
  update_reading();
}

void TlsStream::update_reading() noexcept {
  if (is_open()) lower_->set_reading(!engine_->is_established() || (is_reading_ && held_.empty() && !input_ended_));
}

}  // namespace rondo::detail
