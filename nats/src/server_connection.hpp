// One libnats connection at a time, to one server. libnats neither reconnects it nor runs threads for it.
//
//  - Only the transport's thread calls this, so only there is the socket read, written or closed.
//  - libnats's callbacks come from other threads too. close() waits for the last of them.
#pragma once

#include <nats/nats.h>

#include <chrono>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <optional>
#include <rondo/detail/callback.hpp>
#include <rondo/detail/ref.hpp>
#include <thread>

#include "pinger.hpp"
#include "wakeup.hpp"
#include "watchdog.hpp"

namespace rondo::nats::detail {

class ServerConnection : Pinned {
 public:
  // `on_error` gets what does not end the connection, on a thread of libnats's.
  ServerConnection(std::chrono::milliseconds silence_limit, const Wakeup& wakeup,
                   Callback<void(std::exception_ptr)> on_error)
      : silence_limit_(silence_limit), wakeup_(wakeup), on_error_(std::move(on_error)) {}

  void set_callbacks(natsOptions* target);
  // Blocks until it has logged in, or throws. close() must follow in either case.
  void open(natsOptions* options, unsigned short port);
  void close() noexcept;

  [[nodiscard]] bool is_open() const noexcept { return socket_ >= 0; }
  // Whether the last open() found nothing that answered.
  [[nodiscard]] bool was_unreachable() const noexcept { return was_unreachable_; }
  [[nodiscard]] bool uses_tls() const noexcept { return uses_tls_; }
  [[nodiscard]] bool has_output() const noexcept { return has_output_.load(); }
  // These are valid from a successful open() until close().
  [[nodiscard]] natsConnection* get() const noexcept { return connection_; }
  [[nodiscard]] Pinger& pinger() noexcept { return *pinger_; }  // NOLINT(bugprone-unchecked-optional-access)
  [[nodiscard]] std::exception_ptr cause_of_loss() const noexcept;

  // Waits for the socket or the wake-up, and then reads and writes once.
  void poll() noexcept;

 private:
  const std::chrono::milliseconds silence_limit_;
  const Wakeup& wakeup_;
  Callback<void(std::exception_ptr)> on_error_;

  std::thread::id polling_thread_;
  natsConnection* connection_ = nullptr;
  int socket_ = -1;
  bool uses_tls_ = false;
  bool was_unreachable_ = false;
  bool was_silent_ = false;
  Atomic<bool> has_output_{false};
  std::optional<Watchdog> watchdog_;
  std::optional<Pinger> pinger_;

  std::mutex mutex_;
  std::condition_variable changed_;
  bool callbacks_have_ended_ = false;  // under `mutex_`
};

}  // namespace rondo::nats::detail
