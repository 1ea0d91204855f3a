// TLS 1.2 and 1.3, on OpenSSL. Clients and servers get ordinary net::Sockets.
#pragma once

#include <rondo/net.hpp>
#include <rondo/tls/client.hpp>
#include <rondo/tls/error.hpp>
#include <rondo/tls/identity.hpp>
#include <rondo/tls/info.hpp>
#include <rondo/tls/server.hpp>
