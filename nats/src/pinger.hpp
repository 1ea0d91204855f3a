// Pings the server when asked to, and now and then so that a live server is never silent.
//
//  - It has a thread, since libnats's only ping blocks until the transport's thread has read the pong.
//  - One ping is out at a time. Of the requests that come meanwhile, the last stands for all.
//  - `mutex_` guards the fields below it.
#pragma once

#include <nats/nats.h>

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <optional>
#include <rondo/detail/thread.hpp>

#include "wakeup.hpp"

namespace rondo::nats::detail {

// For libnats's waits. They end with the connection, which is the watchdog's to end.
inline constexpr std::chrono::milliseconds no_timeout = std::chrono::days(365);

// A place in what has been sent. The pong shows that the server has everything before it.
struct Checkpoint {
  std::uint64_t number = 0;
  std::uint64_t bytes = 0;
  std::uint64_t flush = 0;  // the number of the last flush before it
};

struct Pong {
  Checkpoint checkpoint;
  std::chrono::steady_clock::duration round_trip;
};

class Pinger : Pinned {
 public:
  // It signals `wakeup` for each pong that was requested.
  Pinger(natsConnection* connection, std::chrono::milliseconds interval, const Wakeup& wakeup);
  // The connection must be closed, and not yet destroyed.
  ~Pinger();

  void request(Checkpoint checkpoint) noexcept;
  std::optional<Pong> take_pong() noexcept;

 private:
  void run(natsConnection* connection, std::chrono::milliseconds interval, const Wakeup& wakeup) noexcept;

  Thread thread_;

  std::mutex mutex_;
  std::condition_variable changed_;
  Checkpoint requested_;
  std::optional<Pong> pong_;
  bool is_stopping_ = false;
};

}  // namespace rondo::nats::detail
