#include "connection.hpp"

#include <rondo/detail/descriptor_stream.hpp>
#include <rondo/detail/platform.hpp>

namespace rondo::detail {

void HttpConnection::start(Ref<ByteStream> stream, const std::shared_ptr<ConnectionCounts>& counts) noexcept {
  constexpr std::size_t most_lingering_refusals = 1024;
  stream_ = std::move(stream);
  stream_->set_consumer(*this, *this);
  if (counts->served++ < session_.options().max_connections) {
    counted_in_ = {counts, &counts->served};
    return session_.guard([this] { session_.on_input({}); });
  }
  --counts->served;
  counted_in_ = {counts, &counts->turned_away};
  const bool may_linger = counts->turned_away++ < most_lingering_refusals;
  session_.guard([this] { session_.turn_away(503); });
  if (!may_linger) cut();
}

void HttpConnection::on_bytes(std::string_view bytes) {
  session_.guard([&] { session_.on_input(bytes); });
}

void HttpConnection::on_input_end() {
  session_.guard([this] { session_.on_input_end(); });
}

void HttpConnection::on_peer_ended() {
  session_.guard([this] { session_.on_client_left(); });
}

void HttpConnection::on_sent() {
  session_.guard([this] {
    if (stream_->is_drained()) return session_.on_room();
    if (timeout_ == Timeout::write) set_deadline(session_.options().write_timeout);
  });
}

bool HttpConnection::transmit(std::string& first, std::string& second) {
  stream_->write({std::move(first), std::move(second)});
  return stream_->is_drained();
}

void HttpConnection::await(Needs needs) {
  stream_->set_reading(needs.input);
  if (std::exchange(timeout_, needs.timeout) == needs.timeout && !needs.restarts_timeout) return;
  Link<HttpConnection>::unlink();
  deadline_ = time_point::max();
  const http::Options& options = session_.options();
  switch (timeout_) {
    case Timeout::none: return;
    case Timeout::idle: return begin_idling();
    case Timeout::read: return set_deadline(options.read_timeout);
    case Timeout::write: return set_deadline(options.write_timeout);
  }
}

void HttpConnection::hang_up(Ending ending) {
  if (std::exchange(has_hung_up_, true)) return;
  stop_timing();
  if (ending == Ending::reset) return stream_->abort();
  const bool may_be_sending = ending == Ending::lingering || stream_->transport().has_unread_input();
  stream_->close(may_be_sending ? ByteStream::Linger::until_peer_ends : ByteStream::Linger::until_delivered);
}

// Nearly every request ends here, so all those of one turn share one reading of the clock.
void HttpConnection::begin_idling() {
  if (newly_idle_ == nullptr) newly_idle_ = &loop_local<List<HttpConnection>>();
  if (newly_idle_->empty()) {
    const auto set_deadlines = [&connections = *newly_idle_] {
      const time_point from = now();
      while (!connections.empty()) {
        HttpConnection& connection = connections.pop_front();
        connection.session_.guard([&] { connection.set_deadline(connection.session_.options().idle_timeout, from); });
      }
    };
    defer_to_close_phase(set_deadlines, stream_->site());
  }
  newly_idle_->push_back(*this);
}

// A later deadline leaves the timer alone: it fires early, and is set again. So a request costs no timer operation.
void HttpConnection::set_deadline(std::chrono::milliseconds length, time_point from) {
  deadline_ = from + to_delay(length);
  if (deadline_ < timer_due_) arm_timer();
}

void HttpConnection::arm_timer() {
  timer_.cancel();
  timer_due_ = deadline_;
  const ContextScope no_context;
  timer_ = set_timeout([this] { session_.guard([this] { on_timer(); }); }, deadline_ - now(), stream_->site());
}

void HttpConnection::on_timer() {
  timer_due_ = time_point::max();
  if (deadline_ == time_point::max()) return;
  if (now() < deadline_) return arm_timer();
  session_.on_timeout(timeout_);
}

void HttpConnection::stop_timing() noexcept {
  Link<HttpConnection>::unlink();
  std::exchange(timer_, {}).cancel();
}

// A request that the kernel holds already is in flight too.
void HttpConnection::finish_soon() {
  session_.drain();
  session_.guard([this] {
    stream_->read_now();
    session_.on_input({});
  });
}

// A lingering connection closes without a reset, so that the replies that the kernel has taken still arrive.
void HttpConnection::cut() { has_hung_up_ ? stream_->finish() : session_.abort(); }

void HttpConnection::on_closed(std::error_code failure) noexcept {
  stop_timing();
  if (!std::exchange(has_hung_up_, true) && session_.is_within_reply()) stream_->abort();
  if (counted_in_) --*counted_in_;
  leave_listener();
  session_.abort();
  if (failure == std::errc::not_enough_memory) session_.report(lack_of_memory());
}

}  // namespace rondo::detail
