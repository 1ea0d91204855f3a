// The loop's side of a connection.
//
// Closing goes in steps:
//  1. New work is refused, the channels close and the services drain.
//  2. When no service and no call is left, or the grace is over, the transport is told to finish.
//  3. The transport's thread sends what waits, closes, and posts Event::ended. The resource finishes.
// When the loop ends first, it waits for that thread, so that the last messages are sent.
#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <rondo/detail/grace_period.hpp>
#include <rondo/detail/resource.hpp>
#include <rondo/detail/wait_queue.hpp>
#include <rondo/nats/connection.hpp>

#include "calls.hpp"
#include "transport.hpp"

namespace rondo::nats::detail {

// A service or a channel, for as long as it uses the connection.
class ConnectionUser : public Link<ConnectionUser> {
 public:
  // The server is out of reach for now.
  virtual void on_loss(const std::exception_ptr& /*cause*/) noexcept {}
  virtual void on_closing(std::chrono::milliseconds grace) noexcept = 0;
  // It must stop using the connection now. `lack_of_memory` is null unless that ended the connection.
  virtual void on_end(const std::exception_ptr& lack_of_memory) noexcept = 0;

 protected:
  ~ConnectionUser() = default;
};

class ConnectionCore final : public Resource {
 public:
  ConnectionCore(Options options, Site site);

  // Throws on another thread, or if its loop has ended.
  static ConnectionCore& of(const Connection& connection, std::string_view operation) {
    return connection.core_.on_its_loop(operation);
  }
  // The same for new work, so it also throws once the connection is closing.
  static ConnectionCore& open_for(const Connection& connection, std::string_view operation);

  [[nodiscard]] std::string_view kind() const noexcept override { return "NATS connection"; }
  [[nodiscard]] std::size_t backlog() noexcept override { return calls.size(); }
  [[nodiscard]] bool is_closing() const noexcept { return is_closing_; }

  // Each keeps the loop alive while it waits.
  Promise<void> wait_until_open(const std::stop_token& token);
  Promise<void> flush(const std::stop_token& token);
  Promise<void> close(std::chrono::milliseconds grace, const std::stop_token& token);

  void add_service() noexcept { ++services_; }
  void remove_service() noexcept;

  const std::shared_ptr<Transport> transport;
  Calls calls;
  ConnectionListeners listeners;
  List<ConnectionUser> users;

 private:
  struct FlushWaiter : WaiterFor<void> {
    std::uint64_t number = 0;
  };

  template <class W>
  Promise<void> wait_in(WaitQueue<W>& queue, const char* operation, const std::stop_token& token);
  void update_busy() noexcept;
  void handle(Transport::Event event, const std::exception_ptr& failure);
  void report(const std::exception_ptr& failure) const;
  void finish_transport_if_idle() noexcept;
  void end(const std::exception_ptr& failure);
  void release_transport() noexcept;
  void on_loop_end() noexcept override;
  void on_last_handle() noexcept override;

  Waiters<void> opening_;
  Waiters<void> closing_;
  WaitQueue<FlushWaiter> flushes_;
  std::exception_ptr close_failure_;
  GracePeriod grace_;
  std::size_t services_ = 0;
  bool has_connected_ = false;
  bool is_closing_ = false;
};

}  // namespace rondo::nats::detail
