// What the TLS tests share. make-certificates says what each name stands for.
#pragma once

#include <rondo/tls.hpp>

#include "support/network.hpp"

namespace rondo::testing {

inline std::string pem_file(const std::string& name) { return RONDO_CERTIFICATES "/" + name + ".pem"; }
inline std::string key_file(const std::string& name) { return RONDO_CERTIFICATES "/" + name + ".key"; }
inline tls::Identity identity_of(const std::string& name) { return {pem_file(name), key_file(name)}; }
inline tls::ClientOptions trusting(const std::string& root = "root") { return {.ca_file = pem_file(root)}; }

// The server is unref'd, and its errors are dropped.
inline net::Server secure_echo(const tls::Identity& identity, const tls::ServerOptions& options = {}) {
  net::Server server = tls::listen(loopback, 0, identity, options, echo);
  server.on_error([](const std::exception_ptr&) {});
  server.unref();
  return server;
}

inline Promise<std::exception_ptr> next_error(const net::Server& server) {
  auto [promise, resolver] = make_promise<std::exception_ptr>();
  server.on_error([resolver](const std::exception_ptr& failure) { resolver.resolve(failure); });
  return promise;
}

// One whole exchange with an echo server, which also collects its session tickets.
inline Promise<tls::Info> visit(std::uint16_t port, tls::ClientOptions options = trusting(),
                                std::string host = loopback) {
  const net::Socket socket = co_await tls::connect(host, port, std::move(options));
  EXPECT_EQ(co_await round_trip(socket, "hello"), "hello");
  co_return tls::info(socket);
}

inline Promise<SocketPair> secure_pair() {
  auto accepted = make_promise<net::Socket>();
  SocketPair pair;
  pair.server = tls::listen(loopback, 0, identity_of("server"),
                            [resolver = std::move(accepted.resolver)](net::Socket socket) mutable {
                              std::exchange(resolver, {}).resolve(std::move(socket));
                            });
  pair.client = co_await tls::connect(loopback, pair.server.port(), trusting());
  pair.served = co_await std::move(accepted.promise);
  pair.server.unref();
  co_return pair;
}

template <class Kind>
void expect_failure(const std::exception_ptr& failure, Kind kind, const std::string& text) {
  EXPECT_TRUE(code_of(failure) == kind && mentions(describe(failure), text)) << text << " / " << describe(failure);
}

}  // namespace rondo::testing
