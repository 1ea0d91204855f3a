// Addresses as the kernel takes them.
#pragma once

#include <netdb.h>
#include <sys/socket.h>

#include <cstdint>
#include <filesystem>
#include <optional>
#include <rondo/detail/descriptor.hpp>
#include <rondo/net/address.hpp>
#include <stop_token>
#include <string>
#include <vector>

namespace rondo::detail {

struct Endpoint {
  // Empty unless `host` is an IPv4 or IPv6 address. The latter may be in brackets, and have a zone.
  static std::optional<Endpoint> numeric(const std::string& host, std::uint16_t port);
  // `what` names the operation for the error that an impossible path throws.
  static Endpoint of_path(const std::filesystem::path& path, const std::string& what);
  static Endpoint local_of(int fd) noexcept;

  [[nodiscard]] sockaddr* raw() noexcept { return reinterpret_cast<sockaddr*>(&storage); }
  [[nodiscard]] const sockaddr* raw() const noexcept { return reinterpret_cast<const sockaddr*>(&storage); }
  [[nodiscard]] int family() const noexcept { return storage.ss_family; }
  [[nodiscard]] net::Address address() const;

  // A non-blocking socket of this family, without Nagle's delay. If it is empty, errno says why.
  [[nodiscard]] Descriptor open_socket(int type = SOCK_STREAM) const noexcept;

  sockaddr_storage storage{};
  socklen_t size = sizeof storage;
};

// At least one endpoint, for an address or a name. `what` names the operation for errors.
Promise<std::vector<Endpoint>> find_endpoints(const std::string& host, std::uint16_t port, const std::string& what,
                                              const std::stop_token& token, Site site);
std::vector<Endpoint> find_endpoints_blocking(const std::string& host, std::uint16_t port, const std::string& what);

// Calls `bind` with each of the host's endpoints until it does not throw that the address is not this machine's.
void bind_first_local(const std::string& host, std::uint16_t port, const std::string& what,
                      Callback<void(const Endpoint&)> bind);

// As "host:port", also for port 0.
std::string host_and_port(const std::string& host, std::uint16_t port);

}  // namespace rondo::detail
