// libnats ignores its timeout while it waits for the answer to its login: it spins, and its buffer grows, until the
// socket ends. It does not show that socket, so once a login is overdue this looks for it and shuts it down.
//
//  - Only a socket that libnats has set up, that Rondo has not taken over and that leads to the same port qualifies.
//  - It must have heard from its server during this attempt, and nothing for the whole limit since. So another
//    thread's login is ended too only if it is just as silent.
#pragma once

#include <chrono>
#include <rondo/detail/pinned.hpp>
#include <rondo/detail/thread.hpp>
#include <rondo/nats/error.hpp>
#include <semaphore>

namespace rondo::nats::detail {

class LoginTimeout : Pinned {
 public:
  LoginTimeout(unsigned short port, std::chrono::milliseconds limit);
  ~LoginTimeout() { stop(); }

  // True if the limit has passed.
  bool stop() noexcept;

 private:
  void watch(unsigned short port, std::chrono::milliseconds limit) noexcept;

  const std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::binary_semaphore stopped_{0};
  bool is_overdue_ = false;  // read only after the join
  Thread thread_;
};

}  // namespace rondo::nats::detail
