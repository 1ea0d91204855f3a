// One select(): it waits in the queue of receivers of each port, and leaves them all before it takes a message.
#pragma once

#include <cstddef>
#include <exception>
#include <rondo/detail/port_core.hpp>
#include <span>
#include <stop_token>

namespace rondo::detail {

class Selection : public Counted {
 public:
  struct Arm {
    Ref<PortCore> port;  // null for an empty one
    Waiter* waiter = nullptr;
  };

  // Settles it now or later. If this throws, it is not waiting.
  void begin(std::span<Arm> arms, const std::stop_token& token, Site site);

 protected:
  // That port has a message, or is at its end.
  virtual void take(std::size_t index) = 0;
  virtual void reject(std::exception_ptr failure) = 0;

 private:
  struct ArmWaiter;

  // The port that has gone longest without being selected, of `served` and those that are ready. Null if there is none.
  Arm* choose(const Arm* served) noexcept;
  void finish(Arm& chosen) noexcept;
  void leave_queues() noexcept;
  void review_ports(const Arm* served) noexcept;
  void stop_waiting() noexcept;

  std::span<Arm> arms_;
  StopWatcher watcher_;
};

}  // namespace rondo::detail
