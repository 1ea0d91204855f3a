// What is behind a tls::Identity. Any thread may use it.
#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <mutex>
#include <rondo/tls/identity.hpp>

#include "openssl.hpp"

namespace rondo::detail {

// One reading of the two files. It never changes.
struct Credentials {
  // False if OpenSSL refuses them.
  [[nodiscard]] bool present_on(SSL* ssl) const noexcept;

  OpenSslPtr<X509> certificate;
  OpenSslPtr<STACK_OF(X509)> intermediates;
  OpenSslPtr<EVP_PKEY> key;
  std::uint64_t serial = 0;  // no others in the process have it
  // Random. With it, every loop resumes the sessions of every other, and none from before a reload.
  std::array<unsigned char, 80> ticket_keys{};
};

class IdentityState {
 public:
  static std::shared_ptr<const Credentials> credentials_of(const tls::Identity& identity);

  IdentityState(const std::filesystem::path& certificate_file, const std::filesystem::path& key_file);
  void reload();

 private:
  const std::filesystem::path certificate_file_;
  const std::filesystem::path key_file_;
  std::mutex mutex_;
  std::shared_ptr<const Credentials> current_;  // under the mutex
};

}  // namespace rondo::detail
