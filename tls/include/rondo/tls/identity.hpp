// A certificate and its key.
#pragma once

#include <filesystem>
#include <memory>
#include <rondo/sendable.hpp>

namespace rondo {
namespace detail {
class IdentityState;
}

namespace tls {

// Any thread may use it, and its copies share what is loaded.
class Identity {
 public:
  // Reads two PEM files, which may be the same one: a certificate followed by its intermediates, and a key without a
  // passphrase. It throws if either cannot be used, or they do not belong together.
  Identity(const std::filesystem::path& certificate_file, const std::filesystem::path& key_file);
  // Copies on purpose, so that no Identity is ever empty.
  Identity(const Identity&) = default;
  Identity& operator=(const Identity&) = default;

  // Reads the files again, for later handshakes. Open connections go on. If it throws, the old pair stays in use.
  void reload() const;

 private:
  friend class detail::IdentityState;

  std::shared_ptr<detail::IdentityState> state_;
};

}  // namespace tls

template <>
inline constexpr bool enable_sendable<tls::Identity> = true;

}  // namespace rondo
