// Carries one subscription's messages from libnats's delivery thread to a loop, within a bound.
//
//  - A message's bytes count against the subscription for as long as the loop keeps its Reservation.
//  - Above the limit a message goes without its payload, marked `dropped`, so that the loss can be reported. The first
//    loss always is; only when tens of thousands of such notices wait is nothing posted.
//  - libnats has a queue of its own before that, and drops what does not fit without saying where. So once it has, a
//    `gapless` subscription marks every message as dropped.
//  - A message that was being delivered when its session ended can follow the news of that. A `gapless` subscription
//    drops it, so that the loss is reported where the gap is.
//  - A message that cannot be passed on fails the transport, and so does a callback that throws.
#pragma once

#include <nats/nats.h>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <rondo/loop_handle.hpp>
#include <rondo/nats/error.hpp>
#include <string>

namespace rondo::nats::detail {

// What a queued message costs beyond its strings.
inline constexpr std::size_t message_overhead = 256;

class Subscription;
class Transport;

class Reservation {
 public:
  Reservation() = default;
  Reservation(std::shared_ptr<Subscription> account, Atomic<std::size_t>& counter, std::size_t amount) noexcept
      : counter_(std::move(account), &counter), amount_(amount) {
    counter.fetch_add(amount);
  }
  Reservation(Reservation&&) noexcept = default;
  ~Reservation() {
    if (counter_) counter_->fetch_sub(amount_);
  }

 private:
  std::shared_ptr<Atomic<std::size_t>> counter_;
  std::size_t amount_ = 0;
};

struct Message {
  std::uint64_t number;  // see NumberedSubjects
  std::string reply_to;
  std::string payload;
  bool no_responder;  // the server's answer to a message that nobody heard
  bool dropped;
  std::chrono::steady_clock::time_point arrival;
  Reservation reservation;
};

class Subscription : public std::enable_shared_from_this<Subscription> {
 public:
  struct Filter {
    std::string subject;
    const char* group = nullptr;
    std::string ignored_sender{};  // messages with this reply subject
    bool gapless = false;
  };

  Subscription(std::shared_ptr<Transport> transport, Filter filter, std::size_t byte_limit)
      : transport_(std::move(transport)), filter_(std::move(filter)), byte_limit_(byte_limit) {}

  // The loop's thread alone. They own nothing, since any thread may destroy them.
  Callback<void(Message)> on_message;
  Task on_drained;

  // The transport's thread alone. start() and stop() are called for each session.
  void start(natsConnection* connection, std::uint64_t session);
  void drain() noexcept;
  void stop() noexcept;

 private:
  struct Closure;

  void receive(natsSubscription* from, natsMsg* message, std::uint64_t session);
  void post_drained() noexcept;

  const std::shared_ptr<Transport> transport_;  // which drops its subscriptions when it ends
  const Filter filter_;
  const std::size_t byte_limit_;
  Atomic<std::size_t> bytes_{0};
  Atomic<std::size_t> notices_{0};
  Atomic<bool> is_draining_{false};
  natsSubscription* handle_ = nullptr;
};

}  // namespace rondo::nats::detail
