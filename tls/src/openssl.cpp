#include "openssl.hpp"

#include <openssl/err.h>

#include <rondo/error.hpp>

namespace rondo {
namespace {

// A code is a kind, or OpenSSL's own packed error, which is larger, or the negative of a failed check's number.
class TlsCategory final : public std::error_category {
 public:
  [[nodiscard]] const char* name() const noexcept override { return "rondo::tls"; }

  [[nodiscard]] std::error_condition default_error_condition(int code) const noexcept override {
    using enum tls::errc;
    if (code < 0) return certificate_rejected;
    if (ERR_GET_LIB(code) == 0) return {code, *this};
    if (ssl_reason(code) == SSL_R_PEER_DID_NOT_RETURN_A_CERTIFICATE) return certificate_rejected;
    return ssl_reason(code) >= SSL_AD_REASON_OFFSET && !ERR_COMMON_ERROR(code) ? refused_by_peer : protocol_error;
  }

  [[nodiscard]] std::string message(int code) const override {
    if (code < 0) return std::string("the peer's certificate was rejected: ") + X509_verify_cert_error_string(-code);
    if (ERR_GET_LIB(code) == 0) return text_of_kind(static_cast<tls::errc>(code));
    const char* const known = ERR_reason_error_string(code);
    const std::string reason = known != nullptr ? known : "OpenSSL error " + std::to_string(code);
    switch (ssl_reason(code)) {
      case SSL_R_HTTP_REQUEST:
      case SSL_R_WRONG_VERSION_NUMBER: return "the peer does not seem to speak TLS (" + reason + ")";
      case SSL_R_UNSUPPORTED_PROTOCOL: return "the peer speaks neither TLS 1.2 nor TLS 1.3";
      default: return text_of_kind(static_cast<tls::errc>(default_error_condition(code).value())) + (": " + reason);
    }
  }

 private:
  static int ssl_reason(int code) noexcept { return ERR_GET_LIB(code) == ERR_LIB_SSL ? ERR_GET_REASON(code) : 0; }

  static const char* text_of_kind(tls::errc kind) noexcept {
    switch (kind) {
      case tls::errc::bad_file: return "the file cannot be used for TLS";
      case tls::errc::certificate_rejected: return "the peer's certificate was rejected";
      case tls::errc::refused_by_peer: return "the peer refused";
      case tls::errc::truncated: return "the TLS stream is truncated: the peer closed without ending it";
      default: return "TLS failed";
    }
  }
};

}  // namespace

const std::error_category& tls::error_category() noexcept {
  static constinit TlsCategory category;
  return category;
}

namespace detail {

void require_memory(bool has_succeeded) {
  if (has_succeeded) return;
  ERR_clear_error();
  throw std::bad_alloc();
}

std::error_code code_of_kind(tls::errc kind) noexcept { return {static_cast<int>(kind), tls::error_category()}; }
std::error_code code_of_verification(long result) noexcept {
  return {-static_cast<int>(result), tls::error_category()};
}

std::error_code take_openssl_error() noexcept {
  const unsigned long error = ERR_get_error();
  ERR_clear_error();
  if (error == 0) return code_of_kind(tls::errc::protocol_error);
  if (ERR_SYSTEM_ERROR(error)) return {ERR_GET_REASON(error), std::generic_category()};
  if (ERR_GET_REASON(error) == ERR_R_MALLOC_FAILURE) return std::make_error_code(std::errc::not_enough_memory);
  return {static_cast<int>(error), tls::error_category()};
}

void throw_bad_file(const std::string& what) {
  const char* const reason = ERR_reason_error_string(ERR_get_error());
  ERR_clear_error();
  throw Error(code_of_kind(tls::errc::bad_file), reason != nullptr ? what + " (" + reason + ")" : what);
}

}  // namespace detail
}  // namespace rondo
