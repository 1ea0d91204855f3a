#include "context.hpp"

#include <rondo/error.hpp>

namespace rondo::detail {

// The system's configuration may ask for more than these floors, and is then left alone.
OpenSslPtr<SSL_CTX> make_context(const SSL_METHOD* method) {
  auto context = owned(SSL_CTX_new(method));
  SSL_CTX* const raw = context.get();
  if (SSL_CTX_get_min_proto_version(raw) < TLS1_2_VERSION) SSL_CTX_set_min_proto_version(raw, TLS1_2_VERSION);
  if (SSL_CTX_get_security_level(raw) < 2) SSL_CTX_set_security_level(raw, 2);
  SSL_CTX_set_options(raw, SSL_OP_NO_RENEGOTIATION);
  // An idle connection then holds no buffers, and a certificate is sent with the chain of its file alone.
  SSL_CTX_set_mode(raw, SSL_MODE_RELEASE_BUFFERS | SSL_MODE_NO_AUTO_CHAIN);
  return context;
}

void trust(SSL_CTX* context, const STACK_OF(X509) * authorities) {
  for (int index = 0; index < sk_X509_num(authorities); ++index) {
    require_memory(X509_STORE_add_cert(SSL_CTX_get_cert_store(context), sk_X509_value(authorities, index)) == 1);
  }
}

void check_handshake_timeout(std::chrono::milliseconds timeout, const std::string& what) {
  if (timeout.count() > 0) return;
  throw Error(std::errc::invalid_argument,
              what + ": handshake_timeout must be positive; milliseconds::max() means never");
}

std::vector<unsigned char> encode_alpn(const std::vector<std::string>& protocols, const std::string& what) {
  std::vector<unsigned char> encoded;
  for (const std::string& protocol : protocols) {
    if (protocol.empty() || protocol.size() > 255) {
      throw Error(std::errc::invalid_argument, what + ": a name in alpn must have from 1 to 255 bytes");
    }
    encoded.push_back(static_cast<unsigned char>(protocol.size()));
    encoded.insert(encoded.end(), protocol.begin(), protocol.end());
  }
  return encoded;
}

}  // namespace rondo::detail
