// Making listening sockets.
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <limits>
#include <rondo/net/server.hpp>

#include "endpoint.hpp"

namespace rondo {
namespace detail {

// Removes a Unix socket's file.
class SocketFile : Pinned {
 public:
  explicit SocketFile(const std::filesystem::path& path) : path_(std::filesystem::absolute(path)) {}
  ~SocketFile() { ::unlink(path_.c_str()); }

 private:
  std::filesystem::path path_;
};

namespace {

void check_bind_step(bool succeeded, const std::string& what) {
  if (!succeeded) throw Error(static_cast<std::errc>(errno), what);
}

void require_some_loops(std::size_t loops, const std::string& what) {
  if (loops == 0) throw Error(std::errc::invalid_argument, what + ": the number of loops must be at least 1");
}

void enable_option(const Descriptor& fd, int option, const std::string& what) {
  const int on = 1;
  check_bind_step(setsockopt(fd.get(), SOL_SOCKET, option, &on, sizeof on) == 0, what);
}

Descriptor bound_socket(const Endpoint& endpoint, bool joins_others, const std::string& what) {
  Descriptor fd = endpoint.open_socket();
  check_bind_step(static_cast<bool>(fd), what);
  enable_option(fd, SO_REUSEADDR, what);
  if (joins_others) enable_option(fd, SO_REUSEPORT, what);
  check_bind_step(::bind(fd.get(), endpoint.raw(), endpoint.size) == 0, what);
  return fd;
}

// The kernel lowers the backlog to net.core.somaxconn.
void start_listening(const Descriptor& fd, const std::string& what) {
  check_bind_step(::listen(fd.get(), std::numeric_limits<int>::max()) == 0, what);
}

// The first socket binds before it offers to share, so it cannot join another server's port.
std::vector<net::Binding> bind_endpoint(Endpoint endpoint, std::size_t loops, const std::string& what) {
  std::vector<net::Binding> bindings;
  while (bindings.size() < loops) {
    Descriptor fd = bound_socket(endpoint, !bindings.empty(), what);
    if (loops > 1) enable_option(fd, SO_REUSEPORT, what);
    start_listening(fd, what);
    endpoint = Endpoint::local_of(fd);
    bindings.emplace_back(std::move(fd), endpoint.address());
  }
  return bindings;
}

}  // namespace
}  // namespace detail

std::vector<net::Binding> net::bind(const std::string& host, std::uint16_t port, std::size_t loops) {
  const std::string what = "listen on " + detail::host_and_port(host, port);
  detail::require_some_loops(loops, what);
  std::vector<detail::Endpoint> endpoints = detail::find_endpoints_blocking(host, port, what);
  // IPv4 first, so that "localhost" means the same on every machine.
  std::ranges::partition(endpoints, [](const auto& endpoint) { return endpoint.family() == AF_INET; });
  for (std::size_t next = 0;;) {
    try {
      return detail::bind_endpoint(endpoints[next++], loops, what);
    } catch (const Error& error) {
      const bool is_elsewhere =
          error.code() == std::errc::address_not_available || error.code() == std::errc::address_family_not_supported;
      if (!is_elsewhere || next == endpoints.size()) throw;
    }
  }
}

// Unix sockets cannot share an address, so the loops share one socket.
std::vector<net::Binding> net::bind_unix(const std::filesystem::path& path, std::size_t loops) {
  const Address address{path.native(), 0};
  const std::string what = "listen on " + to_string(address);
  detail::require_some_loops(loops, what);
  const detail::Descriptor fd = detail::bound_socket(detail::Endpoint::of_path(path, what), false, what);
  const auto file = address.host.front() != '\0' ? std::make_shared<const detail::SocketFile>(path) : nullptr;
  detail::start_listening(fd, what);
  std::vector<Binding> bindings;
  while (bindings.size() < loops) {
    detail::Descriptor copy(fcntl(fd.get(), F_DUPFD_CLOEXEC, 0));
    detail::check_bind_step(static_cast<bool>(copy), what);
    bindings.emplace_back(std::move(copy), address, file);
  }
  return bindings;
}

}  // namespace rondo
