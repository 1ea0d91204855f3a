// A server's URL. libnats ignores the scheme, takes localhost for a missing host and cuts a long port short, so it only
// ever gets the address.
#pragma once

#include <expected>
#include <string>
#include <string_view>

namespace rondo::nats::detail {

struct Secret {
  [[nodiscard]] bool empty() const noexcept { return user.empty() && token.empty(); }

  std::string user;
  std::string password;
  std::string token;
};

struct Url {
  [[nodiscard]] std::string address() const { return host + ':' + std::to_string(port); }

  bool demands_tls = false;
  Secret secret;
  std::string host;  // in brackets for IPv6
  unsigned short port = 4222;
};

// [nats:// or tls://][user:password@ or token@]host[:port][/ignored]. The error quotes no part of it.
std::expected<Url, const char*> parse_url(std::string_view text);

}  // namespace rondo::nats::detail
