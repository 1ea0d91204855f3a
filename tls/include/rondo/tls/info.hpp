// What a handshake has agreed.
#pragma once

#include <rondo/net/socket.hpp>
#include <string>

namespace rondo::tls {

struct Info {
  std::string version;           // "TLSv1.3" or "TLSv1.2"
  std::string cipher;            // by its standard name
  std::string alpn;              // empty unless both sides named protocols
  std::string server_name;       // what the client asked for; empty if it gave no name
  std::string peer_subject;      // as in "CN=alice,O=Example"; empty if the peer showed no certificate
  std::string peer_certificate;  // in PEM
  bool is_resumed = false;
};

// Also for a socket that has closed. It throws invalid_argument for one without TLS.
Info info(const net::Socket& socket);

}  // namespace rondo::tls
