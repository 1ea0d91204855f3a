// TCP and UDP over IPv4 and IPv6, Unix sockets and name resolution.
#pragma once

#include <rondo/net/address.hpp>
#include <rondo/net/server.hpp>
#include <rondo/net/socket.hpp>
#include <rondo/net/udp.hpp>
