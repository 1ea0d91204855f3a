// Accepting TLS connections.
#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <rondo/net/server.hpp>
#include <rondo/tls/identity.hpp>
#include <string>
#include <utility>
#include <vector>

namespace rondo {
namespace tls {

struct ServerOptions {
  // Application protocols, the preferred one first. A client that offers only others is refused.
  std::vector<std::string> alpn = {};
  // A PEM file of authorities. Every client must then show a certificate from one of them.
  std::filesystem::path client_ca_file = {};
  // For clients that ask for a name which the main identity's certificate lacks.
  std::vector<Identity> other_identities = {};
  std::chrono::milliseconds handshake_timeout = std::chrono::seconds(10);
};

}  // namespace tls

namespace detail {
net::Server start_tls_server(net::Binding binding, const tls::Identity& identity, const tls::ServerOptions& options,
                             ConnectionHandler handler, Site site);
}

namespace tls {

// As net::listen, and it calls `handler` once a handshake has succeeded. One that fails goes to on_error.
template <detail::TakesSocket F>
net::Server listen(net::Binding binding, const Identity& identity, const ServerOptions& options, F&& handler,
                   detail::Site site = detail::Site::current()) {
  return detail::start_tls_server(std::move(binding), identity, options,
                                  detail::as_connection_handler(std::forward<F>(handler)), site);
}

template <detail::TakesSocket F>
net::Server listen(net::Binding binding, const Identity& identity, F&& handler,
                   detail::Site site = detail::Site::current()) {
  return tls::listen(std::move(binding), identity, ServerOptions(), std::forward<F>(handler), site);
}

template <detail::TakesSocket F>
net::Server listen(const std::string& host, std::uint16_t port, const Identity& identity, const ServerOptions& options,
                   F&& handler, detail::Site site = detail::Site::current()) {
  return tls::listen(std::move(net::bind(host, port).front()), identity, options, std::forward<F>(handler), site);
}

template <detail::TakesSocket F>
net::Server listen(const std::string& host, std::uint16_t port, const Identity& identity, F&& handler,
                   detail::Site site = detail::Site::current()) {
  return tls::listen(host, port, identity, ServerOptions(), std::forward<F>(handler), site);
}

}  // namespace tls
}  // namespace rondo
