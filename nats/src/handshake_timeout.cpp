#include "handshake_timeout.hpp"

#include <openssl/ssl.h>
#include <sys/socket.h>

#include <new>

namespace rondo::nats::detail {
namespace {

constinit thread_local HandshakeTimeout* current_timeout = nullptr;

}  // namespace

HandshakeTimeout::HandshakeTimeout(std::chrono::milliseconds limit) : limit_(limit) {
  // OpenSSL calls this for every new session in the process.
  constexpr auto on_new = [](void* session, void*, CRYPTO_EX_DATA*, int, long, void*) noexcept {
    if (current_timeout != nullptr) SSL_set_info_callback(static_cast<SSL*>(session), &on_step);
  };
  [[maybe_unused]] static const bool is_registered = [&] {
    if (SSL_get_ex_new_index(0, nullptr, on_new, nullptr, nullptr) < 0) throw std::bad_alloc();
    return true;
  }();
  current_timeout = this;
}

HandshakeTimeout::~HandshakeTimeout() { current_timeout = nullptr; }

void HandshakeTimeout::on_step(const SSL* session, int step, int result) noexcept {
  if (current_timeout == nullptr) return;
  if (step == SSL_CB_HANDSHAKE_START) {
    // The options have no effect once libnats has made the socket non-blocking again.
    const auto count = current_timeout->limit_.count();
    const timeval limit{.tv_sec = count / 1'000'000, .tv_usec = count % 1'000'000};
    for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO}) {
      setsockopt(SSL_get_fd(session), SOL_SOCKET, option, &limit, sizeof(limit));
    }
    current_timeout->has_begun_ = true;
  } else if (step == SSL_CB_CONNECT_EXIT) {
    const auto would_block = [](BIO* end) { return BIO_should_retry(end) != 0; };
    current_timeout->has_expired_ = would_block(SSL_get_rbio(session)) || would_block(SSL_get_wbio(session));
  } else if (step == SSL_CB_WRITE_ALERT && result >> 8 == SSL3_AL_FATAL) {
    // Every read now fails, and during the login libnats would retry for ever. This makes it see the stream's end.
    SSL_set_shutdown(const_cast<SSL*>(session), SSL_SENT_SHUTDOWN | SSL_RECEIVED_SHUTDOWN);
  }
}

}  // namespace rondo::nats::detail
