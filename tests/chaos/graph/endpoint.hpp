// One end of a channel in a random scenario. It writes all that passes through it into the ledger.
#pragma once

#include <memory>
#include <optional>
#include <rondo/port.hpp>
#include <rondo/worker.hpp>
#include <variant>

#include "ledger.hpp"

namespace rondo::chaos {

struct Cargo;

struct Message {
  Receipt receipt;
  std::unique_ptr<Cargo> cargo;
};

}  // namespace rondo::chaos

template <>
inline constexpr bool rondo::enable_sendable<rondo::chaos::Message> = true;

namespace rondo::chaos {

using MessagePort = Port<Message, Message>;
using MessageWorker = Worker<Message, Message>;

// A port on its way to another loop.
struct Cargo {
  MessagePort port;
  Stream* outgoing;
};

// The failure that scenarios throw on purpose.
struct Planned : std::exception {};

// Requires `failure` to be Planned, or an Error with one of `codes`. It gives the code.
std::optional<errc> expect_failure(Ledger& ledger, const std::exception_ptr& failure,
                                   std::initializer_list<errc> codes);

class Actor;

class Endpoint : public std::enable_shared_from_this<Endpoint> {
 public:
  // Empty once it has let go. The pointer is a worker's port to its parent.
  using Held = std::variant<std::monostate, MessagePort, MessageWorker, MessagePort*>;

  Endpoint(Actor& actor, Held held, Stream& outgoing);

  [[nodiscard]] bool is_held() const noexcept { return held_.index() != 0; }
  [[nodiscard]] bool is_free() const noexcept {
    return std::holds_alternative<MessagePort>(held_) && !reading_ && sends_out_ == 0;
  }
  [[nodiscard]] bool is_receiving() const noexcept { return is_held() && receives_; }
  // Only a newer channel may ride in an older one, so that no port ends up inside its own queue.
  [[nodiscard]] bool may_carry(const Endpoint& other) const noexcept {
    return other.is_free() && &other.outgoing_ > &outgoing_ && &other.outgoing_ != &incoming_;
  }
  MessageWorker* worker() noexcept { return std::get_if<MessageWorker>(&held_); }

  void transmit(std::unique_ptr<Cargo> cargo = nullptr);
  void start_reading();
  void close(std::exception_ptr failure = nullptr);
  // These two require is_free().
  void drop() { held_ = {}; }
  std::unique_ptr<Cargo> pack();

  // Reads to the end. One end of each channel closes it, once its own sends have settled.
  void wind_down();

 private:
  [[nodiscard]] const detail::PortCalls<Message, Message>& port() const;
  void arrive(Message message);
  void reach_end();
  void close_if_done();
  Promise<void> send(std::shared_ptr<Endpoint> self, Message message);
  Promise<void> receive_all(std::shared_ptr<Endpoint> self);
  Promise<void> select_once(std::shared_ptr<Endpoint> other);
  void listen();

  Actor& actor_;
  Ledger& ledger_;
  Held held_;
  Stream& outgoing_;
  Stream& incoming_;
  std::size_t sends_out_ = 0;
  bool reading_ = false;
  bool receives_ = false;
  bool handling_ = false;
  bool closes_when_done_ = false;
};

}  // namespace rondo::chaos
