// A session's transport: a stream, and one timer for whichever timeout applies.
//
//  - `deadline_` is when that timeout is over. The timer is never due after it; if due before, it is set again.
//  - A connection that has just become idle has no deadline until the close phase, and is in `newly_idle_` meanwhile.
//  - Once `has_hung_up_`, the session has closed and hears no more. The server counts it until its stream has closed.
#pragma once

#include <cstddef>
#include <memory>
#include <rondo/detail/atomic.hpp>
#include <rondo/detail/byte_stream.hpp>
#include <rondo/detail/listener.hpp>
#include <rondo/timers.hpp>

#include "session.hpp"

namespace rondo::detail {

// A server's open connections, over all its loops.
struct ConnectionCounts {
  Atomic<std::size_t> served{0};
  Atomic<std::size_t> turned_away{0};
};

class HttpConnection final : public Counted, public Accepted, public Link<HttpConnection>, StreamConsumer, Transport {
 public:
  HttpConnection(Ref<HttpService> service, net::Address remote)
      : session_(*this, *this, std::move(service), std::move(remote)) {}

  void start(Ref<ByteStream> stream, const std::shared_ptr<ConnectionCounts>& counts) noexcept;

 private:
  void on_bytes(std::string_view bytes) override;
  void on_input_end() override;
  void on_peer_ended() override;
  void on_sent() override;
  void on_closed(std::error_code failure) noexcept override;

  bool transmit(std::string& first, std::string& second) override;
  void await(Needs needs) override;
  void hang_up(Ending ending) override;

  void begin_idling();
  void set_deadline(std::chrono::milliseconds length, time_point from = now());
  void arm_timer();
  void on_timer();
  void stop_timing() noexcept;

  void finish_soon() override;
  void cut() override;

  Session session_;
  Ref<ByteStream> stream_;
  std::shared_ptr<Atomic<std::size_t>> counted_in_;
  List<HttpConnection>* newly_idle_ = nullptr;  // the loop's connections whose deadline is still to be set
  Timer timer_;
  time_point timer_due_ = time_point::max();
  time_point deadline_ = time_point::max();
  Timeout timeout_ = Timeout::none;
  bool has_hung_up_ = false;
};

}  // namespace rondo::detail
