// Connected sockets.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <rondo/detail/descriptor.hpp>
#include <rondo/net/address.hpp>
#include <rondo/promise.hpp>
#include <rondo/stream.hpp>
#include <stop_token>
#include <string>

namespace rondo {
namespace detail {
class SocketCore;
}

namespace net {

// A connection on its way to another loop, with the bytes that nobody has read yet. It is Sendable, and closes the
// connection if it is dropped.
class DetachedSocket {
 public:
  DetachedSocket() = default;

 private:
  friend class detail::SocketCore;

  detail::Descriptor fd_;
  Address remote_;
  std::string unread_;
  bool has_ended_ = false;
};

// A stream over TCP or a Unix socket, plain or with TLS.
class Socket : public Stream {
 public:
  // An empty handle, good only for assigning to.
  Socket() = default;
  // Makes a detached socket this loop's.
  explicit Socket(DetachedSocket detached, detail::Site site = detail::Site::current());
  explicit Socket(detail::SocketCore& core) noexcept;

  [[nodiscard]] Address local_address() const;
  [[nodiscard]] Address remote_address() const;

  // After `idle` without traffic the kernel probes the peer every `interval`, and the connection fails with timed_out
  // when `probes` in a row go unanswered. An `idle` of 0 turns it off, as it is at first.
  void set_keep_alive(std::chrono::seconds idle, std::chrono::seconds interval = std::chrono::seconds(1),
                      int probes = 10) const;

  // The kernel's buffers. It doubles what it is given, within its limits, and stops adapting the size.
  void set_send_buffer_size(std::size_t bytes) const;
  void set_receive_buffer_size(std::size_t bytes) const;
  [[nodiscard]] std::size_t send_buffer_size() const;
  [[nodiscard]] std::size_t receive_buffer_size() const;

  // Takes the connection off this loop, where the socket counts as closed. No read or write may be waiting.
  [[nodiscard]] DetachedSocket detach() const;

 private:
  friend class detail::SocketCore;
};

// `host` is an address or a name. A name's addresses are tried in turn.
Promise<Socket> connect(std::string host, std::uint16_t port, std::stop_token token = {},
                        detail::Site site = detail::Site::current());

Promise<Socket> connect_unix(std::filesystem::path path, std::stop_token token = {},
                             detail::Site site = detail::Site::current());

}  // namespace net
}  // namespace rondo
