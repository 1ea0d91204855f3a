// Making TLS connections.
#pragma once

#include <chrono>
#include <concepts>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <rondo/net/socket.hpp>
#include <rondo/tls/identity.hpp>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

namespace rondo::tls {

struct ClientOptions {
  // A PEM file of the authorities to trust, in place of the system's.
  std::filesystem::path ca_file = {};
  // The name or address that the certificate must be for, if not the host.
  std::string server_name = {};
  // Application protocols to offer, such as "h2".
  std::vector<std::string> alpn = {};
  // For a server that asks for a certificate.
  std::optional<Identity> identity = {};
  std::chrono::milliseconds handshake_timeout = std::chrono::seconds(10);
};

// Resolves once the server's certificate has been checked: its chain, its dates and its name.
Promise<net::Socket> connect(std::string host, std::uint16_t port, ClientOptions options = {},
                             std::stop_token token = {}, detail::Site site = detail::Site::current());

inline Promise<net::Socket> connect(std::string host, std::uint16_t port,
                                    const std::same_as<std::stop_token> auto& token,
                                    detail::Site site = detail::Site::current()) {
  return connect(std::move(host), port, {}, token, site);
}

}  // namespace rondo::tls
