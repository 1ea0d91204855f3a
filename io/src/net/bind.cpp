// Making listening sockets.
#include <fcntl.h>
#include <netinet/tcp.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <limits>
#include <rondo/net/server.hpp>
#include <tuple>

#include "../socket_options.hpp"
#include "endpoint.hpp"

namespace rondo {
namespace detail {

// Removes a Unix socket's file, unless another has taken its name meanwhile, or this is a forked child.
class SocketFile : Pinned {
 public:
  explicit SocketFile(const std::filesystem::path& path) : path_(std::filesystem::absolute(path)) {}
  ~SocketFile() {
    if (identity() == made_) ::unlink(path_.c_str());
  }

 private:
  [[nodiscard]] std::tuple<pid_t, dev_t, ino_t> identity() const noexcept {
    struct ::stat status{};
    ::lstat(path_.c_str(), &status);
    return {getpid(), status.st_dev, status.st_ino};
  }

  std::filesystem::path path_;
  std::tuple<pid_t, dev_t, ino_t> made_ = identity();
};

namespace {

void check_bind_step(bool succeeded, const std::string& what) {
  if (!succeeded) throw Error(static_cast<std::errc>(errno), what);
}

void require_some_loops(std::size_t loops, const std::string& what) {
  if (loops == 0) throw Error(std::errc::invalid_argument, what + ": the number of loops must be at least 1");
}

void enable_option(const Descriptor& fd, int option, const std::string& what) {
  set_socket_option(fd.get(), SOL_SOCKET, option, 1, what);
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
    endpoint = Endpoint::local_of(fd.get());
    bindings.emplace_back(std::move(fd), endpoint.address());
  }
  return bindings;
}

}  // namespace

void bind_first_local(const std::string& host, std::uint16_t port, const std::string& what,
                      Callback<void(const Endpoint&)> bind) {
  std::vector<Endpoint> endpoints = find_endpoints_blocking(host, port, what);
  // IPv4 first, so that "localhost" means the same on every machine.
  std::ranges::partition(endpoints, [](const auto& endpoint) { return endpoint.family() == AF_INET; });
  for (std::size_t next = 0;;) {
    try {
      return bind(endpoints[next++]);
    } catch (const Error& error) {
      const bool is_elsewhere =
          error.code() == std::errc::address_not_available || error.code() == std::errc::address_family_not_supported;
      if (!is_elsewhere || next == endpoints.size()) throw;
    }
  }
}

}  // namespace detail

std::vector<net::Binding> net::bind(const std::string& host, std::uint16_t port, std::size_t loops) {
  const std::string what = "listen on " + detail::host_and_port(host, port);
  detail::require_some_loops(loops, what);
  std::vector<Binding> bindings;
  detail::bind_first_local(host, port, what, [&](const detail::Endpoint& endpoint) {
    bindings = detail::bind_endpoint(endpoint, loops, what);
  });
  return bindings;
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

net::Binding net::inherit(int fd) {
  const std::string what = "net::inherit of descriptor " + std::to_string(fd);
  if (detail::socket_option(fd, SOL_SOCKET, SO_ACCEPTCONN, what) == 0 ||
      detail::socket_option(fd, SOL_SOCKET, SO_TYPE, what) != SOCK_STREAM) {
    throw Error(std::errc::invalid_argument, what + ": it is not a stream socket that is listening");
  }
  Address address = detail::Endpoint::local_of(fd).address();
  if (address.port != 0) detail::set_socket_option(fd, IPPROTO_TCP, TCP_NODELAY, 1, what);
  // inetd passes it as standard input, whose number must stay taken.
  const int own = fd > STDERR_FILENO ? fd : fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  detail::check_bind_step(own >= 0 && fcntl(own, F_SETFD, FD_CLOEXEC) == 0, what);
  return {detail::Descriptor(own), std::move(address)};
}

}  // namespace rondo
