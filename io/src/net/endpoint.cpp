#include "endpoint.hpp"

#include <netinet/tcp.h>
#include <sys/un.h>
#include <unistd.h>
#include <uv.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstring>

namespace rondo {
namespace detail {

std::optional<Endpoint> Endpoint::numeric(const std::string& host, std::uint16_t port) {
  if (host.find('\0') != std::string::npos) return std::nullopt;
  Endpoint endpoint;
  endpoint.size = sizeof(sockaddr_in);
  if (uv_ip4_addr(host.c_str(), port, reinterpret_cast<sockaddr_in*>(endpoint.raw())) == 0) return endpoint;
  const std::string bare = host.starts_with('[') && host.ends_with(']') ? host.substr(1, host.size() - 2) : host;
  endpoint.size = sizeof(sockaddr_in6);
  if (uv_ip6_addr(bare.c_str(), port, reinterpret_cast<sockaddr_in6*>(endpoint.raw())) == 0) return endpoint;
  return std::nullopt;
}

// A leading NUL makes it one of Linux's abstract names, which have no file.
Endpoint Endpoint::of_path(const std::filesystem::path& path, const std::string& what) {
  const std::string& name = path.native();
  Endpoint endpoint;
  auto& local = reinterpret_cast<sockaddr_un&>(endpoint.storage);
  if (name.empty() || (name.front() != '\0' && name.find('\0') != std::string::npos)) {
    throw Error(std::errc::invalid_argument, what + ": the path is empty or holds a NUL");
  }
  if (name.size() >= sizeof local.sun_path) {
    throw Error(std::errc::filename_too_long, what + ": a Unix socket's path has at most 107 bytes");
  }
  local.sun_family = AF_UNIX;
  std::memcpy(local.sun_path, name.data(), name.size());
  endpoint.size = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + name.size());
  return endpoint;
}

Endpoint Endpoint::local_of(const Descriptor& fd) noexcept {
  Endpoint endpoint;
  getsockname(fd.get(), endpoint.raw(), &endpoint.size);
  return endpoint;
}

net::Address Endpoint::address() const {
  std::array<char, INET6_ADDRSTRLEN> host{};
  switch (family()) {
    case AF_INET:
    case AF_INET6:
      uv_ip_name(raw(), host.data(), host.size());
      static_assert(offsetof(sockaddr_in, sin_port) == offsetof(sockaddr_in6, sin6_port));
      std::uint16_t port;
      std::memcpy(&port, reinterpret_cast<const char*>(&storage) + offsetof(sockaddr_in, sin_port), sizeof port);
      return {host.data(), ntohs(port)};
    case AF_UNIX: {
      const char* path = reinterpret_cast<const char*>(&storage) + offsetof(sockaddr_un, sun_path);
      return {*path != '\0' ? std::string(path) : std::string(path, size - offsetof(sockaddr_un, sun_path))};
    }
    default: return {};
  }
}

// Accepted sockets inherit TCP_NODELAY from the listener.
Descriptor Endpoint::open_socket() const noexcept {
  Descriptor fd(::socket(family(), SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  const int on = 1;
  if (fd && family() != AF_UNIX) setsockopt(fd.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  return fd;
}

std::string host_and_port(const std::string& host, std::uint16_t port) {
  const std::string shown = net::to_string({host, 0});
  const bool needs_brackets = shown.find(':') != std::string::npos && !shown.starts_with('[');
  return (needs_brackets ? "[" + shown + "]" : shown) + ":" + std::to_string(port);
}

}  // namespace detail

std::string net::to_string(const Address& address) {
  if (address.port != 0) return detail::host_and_port(address.host, address.port);
  std::string shown = address.host;
  std::ranges::replace(shown, '\0', '@');
  return shown;
}

}  // namespace rondo
