// Owning OpenSSL's objects, and turning its failures into error codes.
//
// OpenSSL keeps a queue of errors for each thread, which the program's other users of it share. Rondo empties it
// before a call whose outcome depends on it, and leaves nothing in it.
#pragma once

#include <openssl/ssl.h>

#include <memory>
#include <new>
#include <rondo/tls/error.hpp>
#include <string>
#include <string_view>
#include <system_error>

namespace rondo::detail {

struct OpenSslFree {
  void operator()(BIO* bio) const noexcept { BIO_free(bio); }
  void operator()(EVP_PKEY* key) const noexcept { EVP_PKEY_free(key); }
  void operator()(SSL* ssl) const noexcept { SSL_free(ssl); }
  void operator()(SSL_CTX* context) const noexcept { SSL_CTX_free(context); }
  void operator()(SSL_SESSION* session) const noexcept { SSL_SESSION_free(session); }
  void operator()(X509* certificate) const noexcept { X509_free(certificate); }
  void operator()(STACK_OF(X509) * chain) const noexcept { sk_X509_pop_free(chain, X509_free); }
};

template <class T>
using OpenSslPtr = std::unique_ptr<T, OpenSslFree>;

// For a call that fails only for lack of memory.
void require_memory(bool has_succeeded);

template <class T>
OpenSslPtr<T> owned(T* made) {
  require_memory(made != nullptr);
  return OpenSslPtr<T>(made);
}

std::error_code code_of_kind(tls::errc kind) noexcept;
// For one of the X509_V_ERR numbers.
std::error_code code_of_verification(long result) noexcept;
// The first error in the queue, which this empties.
std::error_code take_openssl_error() noexcept;
// Throws bad_file, with the queue's reason.
[[noreturn]] void throw_bad_file(const std::string& what);

}  // namespace rondo::detail
