// The UdpSocket handle.
#include <cerrno>
#include <rondo/net/udp.hpp>

#include "../socket_options.hpp"
#include "udp_core.hpp"

namespace rondo::net {

UdpSocket::UdpSocket(detail::UdpCore& core) noexcept : core_(core) {}

Address UdpSocket::address() const { return core_.on_its_thread("UdpSocket::address").address(); }

Promise<void> UdpSocket::send(std::string bytes, const Address& to, const std::stop_token& token) const {
  return core_.on_its_loop("UdpSocket::send").send(std::move(bytes), to, token);
}

Promise<Datagram> UdpSocket::receive(const std::stop_token& token) const {
  return core_.on_its_loop("UdpSocket::receive").receive(token);
}

void UdpSocket::close() const { core_.on_its_thread("UdpSocket::close").close(); }

void UdpSocket::set_broadcast(bool is_allowed) const {
  constexpr const char* operation = "UdpSocket::set_broadcast";
  const int fd = core_.on_its_thread(operation).descriptor(operation);
  detail::set_socket_option(fd, SOL_SOCKET, SO_BROADCAST, is_allowed ? 1 : 0, operation);
}

void UdpSocket::set_receive_buffer_size(std::size_t bytes) const {
  constexpr const char* operation = "UdpSocket::set_receive_buffer_size";
  const int fd = core_.on_its_thread(operation).descriptor(operation);
  detail::set_socket_option(fd, SOL_SOCKET, SO_RCVBUF, bytes, operation);
}

void UdpSocket::ref() const { core_.on_its_thread("UdpSocket::ref").set_ref(true); }
void UdpSocket::unref() const { core_.on_its_thread("UdpSocket::unref").set_ref(false); }
bool UdpSocket::has_ref() const { return core_.on_its_thread("UdpSocket::has_ref").has_ref(); }

UdpSocket bind_udp(const std::string& host, std::uint16_t port, detail::Site site) {
  detail::require_loop("net::bind_udp");
  const std::string what = "net::bind_udp to " + detail::host_and_port(host, port);
  detail::Descriptor fd;
  detail::bind_first_local(host, port, what, [&](const detail::Endpoint& endpoint) {
    fd = endpoint.open_socket(SOCK_DGRAM);
    if (!fd || ::bind(fd.get(), endpoint.raw(), endpoint.size) != 0) {
      std::rethrow_exception(detail::errno_failure(errno, what));
    }
  });
  const auto core = detail::make_ref<detail::UdpCore>(detail::Endpoint::local_of(fd.get()).address());
  core->start(std::move(fd), site);
  return UdpSocket(*core);
}

}  // namespace rondo::net
