// One connection's TLS, as bytes in and bytes out. It knows no socket, loop or clock.
//
//  - decrypt() takes all that it is given, unless it is short of room, and OpenSSL then holds at most part of a record.
//    So no whole record waits where the transport's readiness does not show it.
//  - Any call may add to `output`, also one that fails: that is the alert for the peer.
#pragma once

#include <cstddef>
#include <memory>
#include <rondo/detail/callback.hpp>
#include <rondo/detail/pinned.hpp>
#include <rondo/tls/info.hpp>
#include <span>
#include <string>
#include <string_view>
#include <system_error>

#include "openssl.hpp"

namespace rondo::detail {

class TlsEngine : Pinned {
 public:
  struct Decrypted {
    std::size_t count = 0;
    bool has_ended = false;  // the peer's close_notify follows them
    std::error_code failure = {};
  };

  // For OpenSSL's callbacks.
  static TlsEngine& of(const SSL* ssl) noexcept { return *static_cast<TlsEngine*>(SSL_get_app_data(ssl)); }

  // The context's method decides whether it is a client or a server.
  explicit TlsEngine(SSL_CTX* context);
  virtual ~TlsEngine() = default;

  // Takes from the front of `input`, for the handshake and then into `room`. A client begins with an empty input.
  // If it fills the room, call it again.
  Decrypted decrypt(std::string_view& input, std::span<char> room) noexcept;
  // These two are for after the handshake.
  std::error_code encrypt(std::string_view bytes) noexcept;
  void end() noexcept;

  [[nodiscard]] bool is_established() const noexcept { return is_established_; }
  [[nodiscard]] bool has_heard_peer() const noexcept { return has_heard_peer_; }
  [[nodiscard]] tls::Info info() const;

  std::string output;

 protected:
  [[nodiscard]] SSL* ssl() const noexcept { return ssl_.get(); }

 private:
  static const BIO_METHOD* byte_method();
  std::error_code take_failure() const noexcept;

  OpenSslPtr<SSL> ssl_;
  std::string_view input_;  // only during decrypt()
  bool is_established_ = false;
  bool has_heard_peer_ = false;
  bool lacks_memory_ = false;
};

}  // namespace rondo::detail
