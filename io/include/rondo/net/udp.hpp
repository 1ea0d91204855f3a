// UDP.
#pragma once

#include <cstddef>
#include <cstdint>
#include <rondo/detail/handle.hpp>
#include <rondo/net/address.hpp>
#include <rondo/promise.hpp>
#include <stop_token>
#include <string>
#include <type_traits>

namespace rondo {
namespace detail {
class UdpCore;
}

namespace net {

struct Datagram {
  std::string bytes;  // may be empty
  Address from;
};

// Cheap to copy. When the last copy goes, it finishes its sends and receives and closes. It keeps its loop alive only
// while one of those waits.
class UdpSocket {
 public:
  using bound_to_loop = std::true_type;

  // An empty handle, good only for assigning to.
  UdpSocket() = default;
  explicit UdpSocket(detail::UdpCore& core) noexcept;

  [[nodiscard]] Address address() const;
  [[nodiscard]] std::uint16_t port() const { return address().port; }

  // Resolves when the kernel has the datagram. The host of `to` is numeric; net::resolve finds it for a name.
  Promise<void> send(std::string bytes, const Address& to, const std::stop_token& token = {}) const;

  // The next datagram, whole. Those that nobody waits for stay in the kernel's buffer, which drops what does not fit.
  Promise<Datagram> receive(const std::stop_token& token = {}) const;

  // Sends and receives that are waiting reject with `closed`.
  void close() const;

  // Allows sending to a broadcast address.
  void set_broadcast(bool is_allowed) const;
  // The kernel doubles what it is given, within its limits.
  void set_receive_buffer_size(std::size_t bytes) const;

  // An unref'd socket does not keep its loop alive.
  void ref() const;
  void unref() const;
  [[nodiscard]] bool has_ref() const;

 private:
  detail::Handle<detail::UdpCore> core_;
};

// Port 0 picks a free one. The port must be known on return, so looking up a name blocks.
UdpSocket bind_udp(const std::string& host, std::uint16_t port, detail::Site site = detail::Site::current());

}  // namespace net
}  // namespace rondo
