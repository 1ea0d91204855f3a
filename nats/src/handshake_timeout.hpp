// libnats shakes hands for TLS on a blocking socket, with no deadline, and does not show that socket. So this has
// OpenSSL name the socket, and gives it a timeout.
#pragma once

#include <chrono>
#include <rondo/detail/pinned.hpp>
#include <rondo/nats/error.hpp>

struct ssl_st;

namespace rondo::nats::detail {

// Applies to the handshakes that this thread makes while it exists, and to no others.
class HandshakeTimeout : Pinned {
 public:
  explicit HandshakeTimeout(std::chrono::milliseconds limit);
  ~HandshakeTimeout();

  [[nodiscard]] bool has_begun() const noexcept { return has_begun_; }
  [[nodiscard]] bool has_expired() const noexcept { return has_expired_; }

 private:
  static void on_step(const ssl_st* session, int step, int result) noexcept;

  const std::chrono::microseconds limit_;
  bool has_begun_ = false;
  bool has_expired_ = false;
};

}  // namespace rondo::nats::detail
