// The settings that clients and servers share.
#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "openssl.hpp"

namespace rondo::detail {

OpenSslPtr<SSL_CTX> make_context(const SSL_METHOD* method);

void trust(SSL_CTX* context, const STACK_OF(X509) * authorities);

// These two throw invalid_argument with a text that begins with `what`.
void check_handshake_timeout(std::chrono::milliseconds timeout, const std::string& what);
// As the handshake carries them: each after a byte with its length.
std::vector<unsigned char> encode_alpn(const std::vector<std::string>& protocols, const std::string& what);

}  // namespace rondo::detail
