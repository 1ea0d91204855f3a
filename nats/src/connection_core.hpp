// The loop's side of a connection.
//
// Closing goes in steps:
//  1. New work is refused, the channels close and the services drain.
//  2. When no service and no call is left, or the grace is over, the wire is told to finish.
//  3. The wire's thread sends what waits, closes, and posts Event::ended. The resource finishes.
// When the loop ends first, it waits for that thread, so that the last messages are sent.
#pragma once

#include <chrono>
#include <deque>
#include <memory>
#include <rondo/detail/resource.hpp>
#include <rondo/nats/connection.hpp>

#include "calls.hpp"
#include "grace.hpp"
#include "wire.hpp"

namespace rondo::nats::detail {

// A service or a channel, for as long as it uses the connection.
class Tenant : public Link<Tenant> {
 public:
  // The server is out of reach for now.
  virtual void on_loss(const std::exception_ptr& /*cause*/) noexcept {}
  virtual void on_closing(std::chrono::milliseconds grace) noexcept = 0;
  // It must leave now. `lack_of_memory` is null unless that ended the connection.
  virtual void on_end(const std::exception_ptr& lack_of_memory) noexcept = 0;

 protected:
  ~Tenant() = default;
};

class ConnectionCore final : public Resource {
 public:
  ConnectionCore(Options options, Site site);

  static ConnectionCore& of(const Connection& connection) noexcept { return *connection.core_; }
  // The same for new work. Throws wrong_thread, or closed.
  static ConnectionCore& open_for(const Connection& connection, std::string_view operation);
  // Nothing uses the connection any more.
  static void let_go(Ref<ConnectionCore> core) noexcept {
    core->is_closing_ = true;
    core->wire->finish();
  }

  [[nodiscard]] std::string_view kind() const noexcept override { return "NATS connection"; }
  [[nodiscard]] std::size_t backlog() noexcept override { return calls.size(); }
  [[nodiscard]] bool is_closing() const noexcept { return is_closing_; }

  [[nodiscard]] const Promise<void>& opened() const noexcept { return opened_.promise; }
  Promise<void> flush();
  Promise<void> close(std::chrono::milliseconds grace);

  void add_service() noexcept { ++services_; }
  void remove_service() noexcept;

  const std::shared_ptr<Wire> wire;
  Calls calls;
  ConnectionListeners listeners;
  List<Tenant> tenants;

 private:
  void handle(Wire::Event event, const std::exception_ptr& failure);
  void report(const std::exception_ptr& failure) const;
  void finish_wire_if_idle() noexcept;
  void end(const std::exception_ptr& failure);
  void release_wire() noexcept;
  void on_loop_end() noexcept override;

  PromiseAndResolver<void> opened_ = make_promise();
  PromiseAndResolver<void> closed_ = make_promise();
  std::deque<Resolver<void>> flushes_;
  Grace grace_;
  std::size_t services_ = 0;
  bool has_connected_ = false;
  bool is_closing_ = false;
};

}  // namespace rondo::nats::detail
