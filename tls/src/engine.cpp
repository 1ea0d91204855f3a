#include "engine.hpp"

#include <openssl/err.h>
#include <openssl/pem.h>

#include <utility>

namespace rondo::detail {
namespace {

// Looking costs much less than emptying.
void drop_stale_errors() noexcept {
  if (ERR_peek_error() != 0) ERR_clear_error();
}

std::string printed(auto print) {
  const auto memory = owned(BIO_new(BIO_s_mem()));
  require_memory(print(memory.get()));
  char* text = nullptr;
  const long size = BIO_get_mem_data(memory.get(), &text);
  return {text, text + size};
}

}  // namespace

// OpenSSL's memory BIO would copy each byte once more, in both directions.
const BIO_METHOD* TlsEngine::byte_method() {
  const auto read = [](BIO* bio, char* bytes, std::size_t most, std::size_t* count) {
    std::string_view& input = static_cast<TlsEngine*>(BIO_get_data(bio))->input_;
    *count = input.copy(bytes, most);
    input.remove_prefix(*count);
    *count != 0 ? BIO_clear_retry_flags(bio) : BIO_set_retry_read(bio);
    return *count != 0 ? 1 : 0;
  };
  const auto write = [](BIO* bio, const char* bytes, std::size_t size, std::size_t* count) {
    auto& engine = *static_cast<TlsEngine*>(BIO_get_data(bio));
    BIO_clear_retry_flags(bio);
    try {
      engine.output.append(bytes, *count = size);
      return 1;
    } catch (const std::bad_alloc&) {
      engine.lacks_memory_ = true;
      return 0;
    }
  };
  static const BIO_METHOD* const method = [&] {
    BIO_METHOD* const made = BIO_meth_new(BIO_TYPE_SOURCE_SINK, "rondo");
    require_memory(made != nullptr);
    BIO_meth_set_read_ex(made, read);
    BIO_meth_set_write_ex(made, write);
    BIO_meth_set_ctrl(made, [](BIO*, int command, long, void*) { return command == BIO_CTRL_FLUSH ? 1L : 0L; });
    return made;
  }();
  return method;
}

TlsEngine::TlsEngine(SSL_CTX* context) : ssl_(owned(SSL_new(context))) {
  BIO* const bio = owned(BIO_new(byte_method())).release();
  BIO_set_data(bio, this);
  BIO_set_init(bio, 1);
  SSL_set_bio(ssl(), bio, bio);
  require_memory(SSL_set_app_data(ssl(), this) == 1);
  SSL_is_server(ssl()) != 0 ? SSL_set_accept_state(ssl()) : SSL_set_connect_state(ssl());
}

TlsEngine::Decrypted TlsEngine::decrypt(std::string_view& input, std::span<char> room) noexcept {
  drop_stale_errors();
  has_heard_peer_ |= !input.empty();
  input_ = input;
  Decrypted result;
  int status = is_established_ ? 1 : SSL_do_handshake(ssl());
  is_established_ |= status == 1;
  while (status == 1 && result.count < room.size() && (!input_.empty() || SSL_pending(ssl()) != 0)) {
    std::size_t count = 0;
    status = SSL_read_ex(ssl(), room.data() + result.count, room.size() - result.count, &count);
    result.count += count;
  }
  input = std::exchange(input_, {});
  const int error = status == 1 ? SSL_ERROR_NONE : SSL_get_error(ssl(), status);
  result.has_ended = error == SSL_ERROR_ZERO_RETURN && is_established_;
  if (error != SSL_ERROR_NONE && error != SSL_ERROR_WANT_READ && !result.has_ended) result.failure = take_failure();
  return result;
}

std::error_code TlsEngine::encrypt(std::string_view bytes) noexcept {
  drop_stale_errors();
  std::size_t count = 0;
  return bytes.empty() || SSL_write_ex(ssl(), bytes.data(), bytes.size(), &count) == 1 ? std::error_code()
                                                                                       : take_failure();
}

void TlsEngine::end() noexcept {
  if (SSL_shutdown(ssl()) < 0) ERR_clear_error();
}

std::error_code TlsEngine::take_failure() const noexcept {
  const std::error_code reported = take_openssl_error();
  if (lacks_memory_) return std::make_error_code(std::errc::not_enough_memory);
  const long verification = SSL_get_verify_result(ssl());
  return verification != X509_V_OK ? code_of_verification(verification) : reported;
}

tls::Info TlsEngine::info() const {
  tls::Info info;
  info.version = SSL_get_version(ssl());
  info.cipher = SSL_CIPHER_standard_name(SSL_get_current_cipher(ssl()));
  const unsigned char* protocol = nullptr;
  unsigned length = 0;
  SSL_get0_alpn_selected(ssl(), &protocol, &length);
  info.alpn.assign(protocol, protocol + length);
  if (const char* name = SSL_get_servername(ssl(), TLSEXT_NAMETYPE_host_name)) info.server_name = name;
  if (X509* peer = SSL_get0_peer_certificate(ssl())) {
    constexpr unsigned long as_utf8 = XN_FLAG_RFC2253 & ~ASN1_STRFLGS_ESC_MSB;
    info.peer_subject =
        printed([&](BIO* to) { return X509_NAME_print_ex(to, X509_get_subject_name(peer), 0, as_utf8) >= 0; });
    info.peer_certificate = printed([&](BIO* to) { return PEM_write_bio_X509(to, peer) == 1; });
  }
  info.is_resumed = SSL_session_reused(ssl()) == 1;
  return info;
}

}  // namespace rondo::detail
