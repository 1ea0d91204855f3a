// The Socket handle.
#include <netinet/in.h>
#include <netinet/tcp.h>

#include <rondo/detail/descriptor_stream.hpp>
#include <rondo/detail/socket_core.hpp>

#include "../socket_options.hpp"
#include "endpoint.hpp"

namespace rondo::net {

using detail::SocketCore;

Socket::Socket(DetachedSocket detached, detail::Site site) : Socket(*SocketCore::adopt(std::move(detached), site)) {}
Socket::Socket(SocketCore& core) noexcept : Stream(core) {}

Address Socket::local_address() const {
  return detail::Endpoint::local_of(SocketCore::of(*this, "Socket::local_address").descriptor("local_address"))
      .address();
}

Address Socket::remote_address() const { return SocketCore::of(*this, "Socket::remote_address").remote_address(); }

DetachedSocket Socket::detach() const {
  return static_cast<SocketCore&>(core_.on_its_loop("Socket::detach")).leave_loop();
}

// A Unix socket's peer is on this machine, and cannot vanish unseen.
void Socket::set_keep_alive(std::chrono::seconds idle, std::chrono::seconds interval, int probes) const {
  constexpr const char* operation = "Socket::set_keep_alive";
  const SocketCore& core = SocketCore::of(*this, operation);
  const int fd = core.descriptor(operation);
  if (core.stream().transport().medium() != detail::Medium::tcp) return;
  const bool is_on = idle.count() != 0;
  if (is_on) {
    constexpr const char* rule = "Socket::set_keep_alive takes times from 1 to 32767 s, and from 1 to 127 probes";
    detail::set_socket_option(fd, IPPROTO_TCP, TCP_KEEPIDLE, idle.count(), rule);
    detail::set_socket_option(fd, IPPROTO_TCP, TCP_KEEPINTVL, interval.count(), rule);
    detail::set_socket_option(fd, IPPROTO_TCP, TCP_KEEPCNT, probes, rule);
  }
  detail::set_socket_option(fd, SOL_SOCKET, SO_KEEPALIVE, is_on ? 1 : 0, operation);
}

static void set_buffer_size(const Socket& socket, int option, std::size_t bytes, const char* operation) {
  detail::set_socket_option(SocketCore::of(socket, operation).descriptor(operation), SOL_SOCKET, option, bytes,
                            operation);
}

static std::size_t buffer_size(const Socket& socket, int option, const char* operation) {
  return detail::socket_option(SocketCore::of(socket, operation).descriptor(operation), SOL_SOCKET, option, operation);
}

void Socket::set_send_buffer_size(std::size_t bytes) const {
  set_buffer_size(*this, SO_SNDBUF, bytes, "Socket::set_send_buffer_size");
}

void Socket::set_receive_buffer_size(std::size_t bytes) const {
  set_buffer_size(*this, SO_RCVBUF, bytes, "Socket::set_receive_buffer_size");
}

std::size_t Socket::send_buffer_size() const { return buffer_size(*this, SO_SNDBUF, "Socket::send_buffer_size"); }
std::size_t Socket::receive_buffer_size() const { return buffer_size(*this, SO_RCVBUF, "Socket::receive_buffer_size"); }

}  // namespace rondo::net
