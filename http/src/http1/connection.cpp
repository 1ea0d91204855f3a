#include "connection.hpp"

#include <linux/sockios.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <array>
#include <rondo/detail/platform.hpp>

namespace rondo::detail {
namespace {

constexpr auto longest_linger = std::chrono::seconds(2);
constexpr std::size_t most_lingering_refusals = 1024;

bool kernel_holds_bytes(const Descriptor& fd, unsigned long queue) noexcept {
  int count = 0;
  return ioctl(fd.get(), queue, &count) == 0 && count != 0;
}

}  // namespace

void HttpConnection::start(Descriptor fd, const std::shared_ptr<ConnectionCounts>& counts, Site site) {
  newly_idle_ = &loop_local<List<HttpConnection>>();
  attach(*this, std::move(fd));
  open(site);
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

void HttpConnection::on_ready(int events) noexcept {
  dispatch_io(site(), [&] {
    session_.guard([&] {
      if ((events & UV_READABLE) != 0) return take_input();
      if ((events & UV_DISCONNECT) != 0) session_.on_client_left();
      if ((events & UV_WRITABLE) != 0) session_.on_room();
    });
  });
}

void HttpConnection::take_input() {
  ReadBuffer buffer;
  const Received received = receive(buffer);
  if (received.error != 0 || (lingering_ && received.ended)) return cut();
  if (lingering_) return;
  received.ended ? session_.on_input_end() : session_.on_input(received.bytes);
}

std::size_t HttpConnection::transmit(std::string_view first, std::string_view second) {
  const std::array pieces{piece(first), piece(second)};
  const Sent sent = send(std::span(pieces).first(second.empty() ? 1 : 2));
  if (sent.error != 0) session_.abort();
  return sent.count;
}

void HttpConnection::await(Needs needs) {
  wants_input_ = needs.input;
  const int while_not_reading = (needs.room ? UV_WRITABLE : 0) | (session_.has_client_left() ? 0 : UV_DISCONNECT);
  watch(needs.input ? UV_READABLE : while_not_reading);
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

// Bytes that reach a closed socket draw a reset, which destroys the replies still on their way. So where the client
// may be sending, only this side ends, and input is discarded for a while.
void HttpConnection::hang_up(Ending ending) {
  if (!is_open()) return;
  if (ending == Ending::reset) {
    const linger at_once{.l_onoff = 1, .l_linger = 0};
    setsockopt(fd().get(), SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
    return finish();
  }
  if (ending == Ending::orderly && !kernel_holds_bytes(fd(), SIOCINQ) && !kernel_holds_bytes(fd(), SIOCOUTQNSD)) {
    return finish();
  }
  ::shutdown(fd().get(), SHUT_WR);
  lingering_ = true;
  Link<HttpConnection>::unlink();
  timer_due_ = time_point::max();  // so that the timer is set here, where a failure can still close the socket
  watch(UV_READABLE);
  try {
    set_deadline(longest_linger);
  } catch (const std::bad_alloc&) {
    finish();
  }
}

// Nearly every request ends here, so all those of one turn share one reading of the clock.
void HttpConnection::begin_idling() {
  if (newly_idle_->empty()) {
    const auto set_deadlines = [&connections = *newly_idle_] {
      const time_point from = now();
      while (!connections.empty()) {
        HttpConnection& connection = connections.pop_front();
        connection.session_.guard([&] { connection.set_deadline(connection.session_.options().idle_timeout, from); });
      }
    };
    defer_to_close_phase(set_deadlines, site());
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
  timer_ = set_timeout([this] { session_.guard([this] { on_timer(); }); }, deadline_ - now(), site());
}

void HttpConnection::on_timer() {
  timer_due_ = time_point::max();
  if (deadline_ == time_point::max()) return;
  if (now() < deadline_) return arm_timer();
  lingering_ ? finish() : session_.on_timeout(timeout_);
}

// A request that the kernel holds already is in flight too.
void HttpConnection::finish_soon() {
  session_.drain();
  session_.guard([this] { wants_input_ ? take_input() : session_.on_input({}); });
}

// A lingering connection closes without a reset, so that the replies that the kernel has taken still arrive.
void HttpConnection::cut() { lingering_ ? finish() : session_.abort(); }

void HttpConnection::on_finish() noexcept {
  detach();
  Link<HttpConnection>::unlink();
  std::exchange(timer_, {}).cancel();
  if (counted_in_) --*counted_in_;
  leave_listener();
}

}  // namespace rondo::detail
