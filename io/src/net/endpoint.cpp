#include "endpoint.hpp"

#include <net/if.h>
#include <netinet/tcp.h>
#include <sys/un.h>
#include <unistd.h>
#include <uv.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstddef>
#include <cstring>

namespace rondo {
namespace detail {

// An interface's name or number, as in "fe80::1%eth0". It gives 0 for one that is neither.
static std::uint32_t zone_index(const std::string& zone) noexcept {
  std::uint32_t index = 0;
  const char* const end = zone.data() + zone.size();
  return std::from_chars(zone.data(), end, index).ptr == end ? index : if_nametoindex(zone.c_str());
}

static std::string zone_suffix(const sockaddr_in6& address) {
  if (address.sin6_scope_id == 0) return "";
  std::array<char, IF_NAMESIZE> name{};
  const bool has_name = if_indextoname(address.sin6_scope_id, name.data()) != nullptr;
  return "%" + (has_name ? std::string(name.data()) : std::to_string(address.sin6_scope_id));
}

std::optional<Endpoint> Endpoint::numeric(const std::string& host, std::uint16_t port) {
  if (host.find('\0') != std::string::npos) return std::nullopt;
  Endpoint endpoint;
  endpoint.size = sizeof(sockaddr_in);
  if (uv_ip4_addr(host.c_str(), port, reinterpret_cast<sockaddr_in*>(endpoint.raw())) == 0) return endpoint;
  const std::string bare = host.starts_with('[') && host.ends_with(']') ? host.substr(1, host.size() - 2) : host;
  endpoint.size = sizeof(sockaddr_in6);
  sockaddr_in6 address{};
  const std::size_t percent = bare.find('%');
  if (uv_ip6_addr(bare.substr(0, percent).c_str(), port, &address) != 0) return std::nullopt;
  if (percent != std::string::npos) {
    address.sin6_scope_id = zone_index(bare.substr(percent + 1));
    if (address.sin6_scope_id == 0) return std::nullopt;
  }
  std::memcpy(&endpoint.storage, &address, sizeof address);
  return endpoint;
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

Endpoint Endpoint::local_of(int fd) noexcept {
  Endpoint endpoint;
  getsockname(fd, endpoint.raw(), &endpoint.size);
  return endpoint;
}

net::Address Endpoint::address() const {
  std::array<char, INET6_ADDRSTRLEN> host{};
  switch (family()) {
    case AF_INET:
    case AF_INET6: {
      uv_ip_name(raw(), host.data(), host.size());
      static_assert(offsetof(sockaddr_in, sin_port) == offsetof(sockaddr_in6, sin6_port));
      sockaddr_in6 copy{};
      std::memcpy(&copy, &storage, sizeof copy);
      return {family() == AF_INET6 ? host.data() + zone_suffix(copy) : host.data(), ntohs(copy.sin6_port)};
    }
    case AF_UNIX: {
      const char* path = reinterpret_cast<const char*>(&storage) + offsetof(sockaddr_un, sun_path);
      return {*path != '\0' ? std::string(path) : std::string(path, size - offsetof(sockaddr_un, sun_path))};
    }
    default: return {};
  }
}

// Accepted sockets inherit TCP_NODELAY from the listener.
Descriptor Endpoint::open_socket(int type) const noexcept {
  Descriptor fd(::socket(family(), type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (!fd || family() == AF_UNIX) return fd;
  const int on = 1;
  const int off = 0;
  if (type == SOCK_STREAM) setsockopt(fd.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  // So that "::" takes IPv4 too, whatever net.ipv6.bindv6only says.
  if (family() == AF_INET6) setsockopt(fd.get(), IPPROTO_IPV6, IPV6_V6ONLY, &off, sizeof off);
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
