// What is behind a net::Server, whether it listens on this loop or on several others.
//
// It is open from its start until the close phase after its last connection has gone.
#pragma once

#include <chrono>
#include <exception>
#include <rondo/detail/grace_period.hpp>
#include <rondo/detail/resource.hpp>
#include <rondo/detail/wait_queue.hpp>
#include <rondo/emitter.hpp>
#include <rondo/net/server.hpp>
#include <stop_token>
#include <string>

namespace rondo::detail {

class ServerCore : public Resource {
 public:
  [[nodiscard]] const net::Address& address() const noexcept { return address_; }

  // To the error listeners, or else to standard error.
  void report(const std::exception_ptr& failure) noexcept;

  // Starts closing, or shortens the grace.
  void close(std::chrono::nanoseconds grace);
  Promise<void> closed(const std::stop_token& token);

  [[nodiscard]] std::stop_token closing_token() const noexcept { return closing_.get_token(); }

  virtual void change_ref(bool has_ref) { set_ref(has_ref); }

  Emitter<std::exception_ptr> error_listeners;

 protected:
  explicit ServerCore(net::Address address) : Resource(Nature::wait), address_(std::move(address)) {}

  [[nodiscard]] bool is_closing() const noexcept { return grace_.has_begun(); }

  // Called again whenever the grace gets shorter. Without the memory to wait, it reports that and gives no grace.
  virtual void wind_down(std::chrono::nanoseconds grace) noexcept = 0;
  // The last connection has gone.
  void conclude();

  void on_finish() noexcept override;

  GracePeriod grace_;

 private:
  net::Address address_;
  std::string address_text_ = to_string(address_);  // so that a report needs no memory
  Waiters<void> close_waiters_;
  std::stop_source closing_;
};

}  // namespace rondo::detail
