#include <rondo/tls/info.hpp>

#include "tls_stream.hpp"

rondo::tls::Info rondo::tls::info(const net::Socket& socket) {
  const auto* const stream = dynamic_cast<detail::TlsStream*>(&detail::SocketCore::of(socket, "tls::info").stream());
  if (stream == nullptr) throw Error(std::errc::invalid_argument, "tls::info: the socket does not use TLS");
  return stream->engine().info();
}
