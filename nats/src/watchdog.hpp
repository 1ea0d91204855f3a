// Shuts a socket down once the server has been silent for a limit.
//
//  - It has a thread, since libnats can block the transport's in the middle of a TLS record.
//  - It asks the kernel, so a message that is still arriving counts, and so does one that nobody has read yet.
//  - An acknowledgement counts only for bytes that had to queue, or were written before the last sign of life. The
//    kernel of a frozen server goes on acknowledging pings.
//  - Silence is counted in checks, not in time, so a process that was suspended does not blame the server.
#pragma once

#include <chrono>
#include <rondo/detail/pinned.hpp>
#include <rondo/detail/thread.hpp>
#include <rondo/nats/error.hpp>
#include <semaphore>

namespace rondo::nats::detail {

class Watchdog : Pinned {
 public:
  // `socket` stays open until stop() has returned.
  Watchdog(int socket, std::chrono::milliseconds limit);
  ~Watchdog() { stop(); }

  // True if it has shut the socket down.
  bool stop() noexcept;

 private:
  void watch(int socket, std::chrono::milliseconds limit) noexcept;

  std::binary_semaphore stopped_{0};
  bool has_fired_ = false;  // read only after the join
  Thread thread_;
};

}  // namespace rondo::nats::detail
