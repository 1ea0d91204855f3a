#include "identity.hpp"

#include <openssl/err.h>
#include <openssl/rand.h>

#include <atomic>
#include <rondo/error.hpp>

#include "context.hpp"
#include "pem.hpp"

namespace rondo {
namespace detail {

bool Credentials::present_on(SSL* ssl) const noexcept {
  SSL_certs_clear(ssl);
  return SSL_use_cert_and_key(ssl, certificate.get(), key.get(), intermediates.get(), 1) == 1;
}

std::shared_ptr<const Credentials> IdentityState::credentials_of(const tls::Identity& identity) {
  const std::scoped_lock lock(identity.state_->mutex_);
  return identity.state_->current_;
}

// Absolute, so that a reload finds the files after a change of directory.
IdentityState::IdentityState(const std::filesystem::path& certificate_file, const std::filesystem::path& key_file)
    : certificate_file_(certificate_file.empty() ? "" : absolute(certificate_file)),
      key_file_(key_file.empty() ? "" : absolute(key_file)) {
  reload();
}

void IdentityState::reload() {
  static constinit std::atomic<std::uint64_t> last_serial = 0;
  const auto fresh = std::make_shared<Credentials>();
  fresh->serial = ++last_serial;
  fresh->intermediates = read_certificates(certificate_file_, "tls::Identity: the certificate file");
  fresh->certificate.reset(sk_X509_shift(fresh->intermediates.get()));
  fresh->key = read_key(key_file_, "tls::Identity: the key file");
  const std::string certificate = "the first certificate in '" + certificate_file_.native() + "'";
  if (X509_check_private_key(fresh->certificate.get(), fresh->key.get()) != 1) {
    throw_bad_file("tls::Identity: the key in '" + key_file_.native() + "' does not match " + certificate);
  }
  // A key that is too weak fails here, and not in every handshake.
  if (!fresh->present_on(owned(SSL_new(make_context(TLS_server_method()).get())).get())) {
    throw_bad_file("tls::Identity: OpenSSL refuses " + certificate + " or its chain");
  }
  if (RAND_priv_bytes(fresh->ticket_keys.data(), static_cast<int>(fresh->ticket_keys.size())) != 1) {
    throw Error(take_openssl_error(), "tls::Identity: no random numbers");
  }
  const std::scoped_lock lock(mutex_);
  current_ = fresh;
}

}  // namespace detail

tls::Identity::Identity(const std::filesystem::path& certificate_file, const std::filesystem::path& key_file)
    : state_(std::make_shared<detail::IdentityState>(certificate_file, key_file)) {}

void tls::Identity::reload() const { state_->reload(); }

}  // namespace rondo
