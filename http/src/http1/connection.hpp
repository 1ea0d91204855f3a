// A session's transport: a socket, and one timer for whichever timeout applies.
//
//  - `deadline_` is when that timeout is over. The timer is never due after it; if due before, it is set again.
//  - A connection that has just become idle has no deadline until the close phase, and is in `newly_idle_` meanwhile.
//  - Once `lingering_`, the session has closed and hears no more; input is discarded until its end or the deadline.
#pragma once

#include <cstddef>
#include <memory>
#include <rondo/detail/atomic.hpp>
#include <rondo/detail/listener.hpp>
#include <rondo/timers.hpp>

#include "session.hpp"

namespace rondo::detail {

// A server's open connections, over all its loops.
struct ConnectionCounts {
  Atomic<std::size_t> served{0};
  Atomic<std::size_t> turned_away{0};
};

class HttpConnection final : public Resource, public Accepted, public Link<HttpConnection>, PolledSocket, Transport {
 public:
  HttpConnection(Ref<HttpService> service, net::Address remote)
      : Resource(Nature::wait), session_(*this, *this, std::move(service), std::move(remote)) {}

  [[nodiscard]] std::string_view kind() const noexcept override { return "HTTP connection"; }

  void start(Descriptor fd, const std::shared_ptr<ConnectionCounts>& counts, Site site);

 private:
  void on_ready(int events) noexcept override;
  void take_input();

  std::size_t transmit(std::string_view first, std::string_view second) override;
  void await(Needs needs) override;
  void hang_up(Ending ending) override;

  void begin_idling();
  void set_deadline(std::chrono::milliseconds length, time_point from = now());
  void arm_timer();
  void on_timer();

  void finish_soon() override;
  void cut() override;
  void on_finish() noexcept override;
  void on_loop_end() noexcept override { session_.abort(); }

  Session session_;
  std::shared_ptr<Atomic<std::size_t>> counted_in_;
  List<HttpConnection>* newly_idle_ = nullptr;  // the loop's connections whose deadline is still to be set
  Timer timer_;
  time_point timer_due_ = time_point::max();
  time_point deadline_ = time_point::max();
  Timeout timeout_ = Timeout::none;
  bool wants_input_ = false;
  bool lingering_ = false;
};

}  // namespace rondo::detail
