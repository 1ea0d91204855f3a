// A session's output: whole replies, streamed ones with their BodyWriter, and sending.

#include <rondo/detail/io_results.hpp>

#include "session.hpp"

namespace rondo::detail {
namespace {

constexpr std::size_t largest_batch = std::size_t{64} << 10U;
constexpr std::size_t largest_copied_body = std::size_t{16} << 10U;

std::exception_ptr reply_has_ended(const Exchange& exchange) {
  return make_failure(errc::closed, "BodyWriter::write to " + to_string(exchange.remote_) +
                                        ": the connection has closed, or the reply's producer has finished");
}

std::exception_ptr length_mismatch(const char* how) noexcept {
  return make_failure(std::errc::message_size,
                      [&] { return std::string("a streamed reply is ") + how + " than its Content-Length"; });
}

}  // namespace

void Session::write_replies() {
  while (!blocked_ && stream_ == Framing::no_body && !replies_.empty() && replies_.front().response) {
    begin_reply(replies_.front());
    if (!large_body_.empty() || output_.size() >= largest_batch) flush();
  }
}

void Session::begin_reply(Exchange& exchange) {
  ResponseParts& reply = exchange.reply();
  const Framing framing = framing_of(exchange);
  last_reply_begun_ = !exchange.keeps_alive || reply.closes || framing == Framing::until_close ||
                      (draining_ && replies_owed_ == 1 && !is_within_request());
  last_request_read_ |= last_reply_begun_;
  append_reply_head(output(), exchange, last_reply_begun_);
  if (framing != Framing::no_body) {
    if (reply.producer) return begin_stream(exchange);
    if (reply.body.size() > largest_copied_body) {
      large_body_ = std::move(reply.body);
    } else {
      output_.append(reply.body);
    }
  }
  end_reply();
}

void Session::end_reply() {
  auto exchange = Ref<Exchange>::adopt(&replies_.pop_front());
  --replies_owed_;
  exchange->session = nullptr;
  service_->recycle(std::move(exchange));
  if (last_reply_begun_) abandon_requests();
}

void Session::begin_stream(Exchange& exchange) {
  stream_ = framing_of(exchange);
  stream_bytes_left_ = exchange.reply().declared_length.value_or(0);
  auto on_end = [service = service_, keep = Ref(exchange)](State<void>& outcome) {
    Session* const session = keep->session;
    std::exception_ptr failure = outcome.is_rejected() ? outcome.error() : nullptr;
    if (session != nullptr && !failure && session->stream_bytes_left_ != 0) failure = length_mismatch("shorter");
    if (session != nullptr) session->guard([&] { session->end_stream(!failure); });
    if (failure) report_failure(*service, *keep, failure);
  };
  const auto start = [&] {
    return PromiseAccess::unwrap((*exchange.reply().producer)(http::BodyWriter(exchange)), "a reply's producer");
  };
  start_and_react<void>(start, std::move(on_end));
}

void Session::end_stream(bool is_complete) {
  advance_soon();
  const Framing framing = std::exchange(stream_, Framing::no_body);
  if (!is_complete) {
    last_reply_begun_ = true;
    // There, an orderly close would say that the body is complete.
    if (framing == Framing::until_close) ending_ = Transport::Ending::reset;
  } else if (framing == Framing::chunks) {
    append_chunk(output(), {});
  }
  end_reply();
}

Promise<void> Session::write_body(Exchange& exchange, std::string_view bytes, const std::stop_token& token) {
  Session* const session = exchange.session;
  if (session != nullptr && session->output_.size() > most_unsent_bytes) {
    session->service_->report(
        make_failure(errc::queue_full, "BodyWriter::write: writes piled up without being awaited"));
    session->abort();
  }
  if (exchange.session == nullptr) return marked_handled(rejected_in_pending_phase<void>(reply_has_ended(exchange)));
  const Ref keep(session->owner_);
  try {
    return marked_handled(session->append_to_stream(exchange, bytes, token));
  } catch (const std::bad_alloc&) {
    session->abort();  // the body may have a part of these bytes
    throw;
  }
}

Promise<void> Session::append_to_stream(Exchange& exchange, std::string_view bytes, const std::stop_token& token) {
  if (stream_ == Framing::length) {
    if (bytes.size() > stream_bytes_left_) return rejected(length_mismatch("longer"));
    stream_bytes_left_ -= bytes.size();
  }
  if (stream_ != Framing::chunks) {
    output().append(bytes);
  } else if (!bytes.empty()) {  // an empty chunk would end the body
    append_chunk(output(), bytes);
  }
  advance_soon();
  if (!blocked_ && output_.size() >= largest_batch) flush();
  if (closed_) return rejected_in_pending_phase<void>(reply_has_ended(exchange));
  if (!blocked_) return resolved_fairly();

  const Promise<void> room = room_waiters_.wait("BodyWriter::write", token);
  return room.then([this, owner = Ref(owner_), keep = Ref(exchange)] {
    if (closed_) std::rethrow_exception(reply_has_ended(*keep));
  });
}

std::string& Session::output() {
  if (output_.empty() && output_.capacity() < service_->spare_output.capacity()) output_.swap(service_->spare_output);
  return output_;
}

void Session::flush() {
  if (closed_ || output_.empty()) return;
  blocked_ = !transport_.transmit(output_, large_body_);
  progressed_ = true;
  if (!large_body_.empty()) std::string().swap(large_body_);
  std::string used = std::move(output_);
  output_.clear();
  used.clear();
  if (used.capacity() <= 4 * largest_batch) service_->spare_output.swap(used);
}

}  // namespace rondo::detail

namespace rondo::http {

BodyWriter::BodyWriter(detail::Exchange& exchange) noexcept : exchange_(exchange) {}

Promise<void> BodyWriter::write(std::string_view bytes, const std::stop_token& token) const {
  detail::Exchange& exchange = exchange_.on_its_loop("BodyWriter::write");
  if (token.stop_requested()) return rejected(detail::cancellation_of("BodyWriter::write"));
  return detail::Session::write_body(exchange, bytes, token);
}

std::stop_token BodyWriter::stop_token() const {
  return exchange_.on_its_thread("BodyWriter::stop_token").stop_token();
}

}  // namespace rondo::http
