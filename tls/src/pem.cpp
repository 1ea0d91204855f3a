#include "pem.hpp"

#include <openssl/err.h>
#include <openssl/pem.h>

#include <rondo/error.hpp>

namespace rondo::detail {
namespace {

OpenSslPtr<BIO> open_pem(const std::filesystem::path& path, const std::string& subject) {
  if (path.native().contains('\0')) throw Error(std::errc::invalid_argument, subject);
  if (std::error_code unknown; is_directory(path, unknown)) throw Error(std::errc::is_a_directory, subject);
  ERR_clear_error();
  OpenSslPtr<BIO> file(BIO_new_file(path.c_str(), "re"));
  if (!file) throw Error(take_openssl_error(), subject);
  return file;
}

// OpenSSL's own would prompt on the terminal.
int refuse_passphrase(char* /*buffer*/, int /*size*/, int /*is_for_writing*/, void* was_asked) {
  *static_cast<bool*>(was_asked) = true;
  return -1;
}

}  // namespace

OpenSslPtr<STACK_OF(X509)> read_certificates(const std::filesystem::path& path, const std::string& what) {
  const std::string subject = what + " '" + path.c_str() + "'";
  const OpenSslPtr<BIO> file = open_pem(path, subject);
  auto certificates = owned(sk_X509_new_null());
  bool is_encrypted = false;
  while (OpenSslPtr<X509> next{PEM_read_bio_X509_AUX(file.get(), nullptr, &refuse_passphrase, &is_encrypted)}) {
    require_memory(sk_X509_push(certificates.get(), next.get()) != 0);
    std::ignore = next.release();
  }
  if (ERR_GET_REASON(ERR_peek_last_error()) != PEM_R_NO_START_LINE) throw_bad_file(subject + " is damaged");
  ERR_clear_error();
  if (sk_X509_num(certificates.get()) == 0) throw_bad_file(subject + " holds no certificate in PEM form");
  return certificates;
}

OpenSslPtr<EVP_PKEY> read_key(const std::filesystem::path& path, const std::string& what) {
  const std::string subject = what + " '" + path.c_str() + "'";
  bool is_encrypted = false;
  OpenSslPtr<EVP_PKEY> key(
      PEM_read_bio_PrivateKey(open_pem(path, subject).get(), nullptr, &refuse_passphrase, &is_encrypted));
  ERR_clear_error();
  if (!key) throw_bad_file(subject + (is_encrypted ? " needs a passphrase" : " holds no private key in PEM form"));
  return key;
}

}  // namespace rondo::detail
