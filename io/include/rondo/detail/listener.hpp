// A server on one loop: it accepts connections, knows which are open, and closes in three steps.
//
//  1. At the call, the listening socket closes.
//  2. In the next pending phase, each connection is asked to finish.
//  3. When the grace is over, those still open are cut.
#pragma once

#include <memory>
#include <rondo/detail/descriptor_watcher.hpp>
#include <rondo/detail/list.hpp>
#include <rondo/detail/server_core.hpp>
#include <rondo/timers.hpp>

namespace rondo::detail {

// A connection as its listener sees it.
class Accepted : public Link<Accepted> {
 public:
  virtual void finish_soon() {}
  // Closes it, which calls leave_listener().
  virtual void cut() = 0;

 protected:
  Accepted() = default;
  ~Accepted() = default;

  void leave_listener() noexcept;

 private:
  friend class Listener;
  Ref<Listener> listener_;
};

class Listener : public ServerCore, DescriptorWatcher {
 public:
  net::Server start(Site site);

 protected:
  explicit Listener(net::Binding binding);

  // What it throws is reported.
  virtual void on_connection(Descriptor fd, net::Address remote) = 0;
  void track(Accepted& connection) noexcept;

  void on_finish() noexcept override;

 private:
  friend class Accepted;

  void on_ready(int events) noexcept override;
  bool accept_one();
  void pause_after(int error);
  void stop_listening() noexcept;

  void wind_down(std::chrono::nanoseconds grace) noexcept override;
  void tell_connections(void (Accepted::*action)());
  void on_connection_gone() noexcept;
  void on_loop_end() noexcept override {}

  net::Binding binding_;
  List<Accepted> connections_;
  Timer timer_;  // for the next attempt to accept
  bool shortage_reported_ = false;
};

}  // namespace rondo::detail
