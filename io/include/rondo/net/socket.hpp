// Connected sockets.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <filesystem>
#include <rondo/detail/descriptor.hpp>
#include <rondo/detail/handle.hpp>
#include <rondo/net/address.hpp>
#include <rondo/promise.hpp>
#include <stop_token>
#include <string>
#include <type_traits>
#include <utility>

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

// Cheap to copy. When the last copy goes, the socket finishes its reads and writes and closes; with a close listener,
// it waits for the peer to end first.
class Socket {
 public:
  using bound_to_loop = std::true_type;

  // An empty handle, good only for assigning to.
  Socket() = default;
  // Makes a detached socket this loop's.
  explicit Socket(DetachedSocket detached, detail::Site site = detail::Site::current());
  explicit Socket(detail::SocketCore& core) noexcept;

  // The next bytes, or none at the end of the stream. A cancelled read leaves its bytes to the next one.
  Promise<std::string> read(const std::stop_token& token = {}) const;

  // Resolves once the kernel has all the bytes, so it waits while the send buffer, the high-water mark, is full.
  // A cancelled write is sent whole if it had begun, and otherwise not at all.
  Promise<void> write(std::string bytes, const std::stop_token& token = {}) const;

  // Ends the outgoing stream after what has been written. Reading goes on; the socket closes once both have ended.
  Promise<void> end(const std::stop_token& token = {}) const;

  // Closes at once. Reads and writes that are waiting reject with `closed`.
  void close() const;
  [[nodiscard]] bool is_closed() const;

  // Runs in the close phase. It takes nothing, or the failure that broke the connection, which is null if none did.
  template <class F>
    requires std::invocable<F> || std::invocable<F, std::exception_ptr>
  void on_close(F&& listener) const {
    if constexpr (std::invocable<F>) {
      add_close_listener([call = detail::as_callback(std::forward<F>(listener))](const auto&) mutable { call(); });
    } else {
      add_close_listener(detail::as_callback<std::exception_ptr>(std::forward<F>(listener)));
    }
  }

  // An unref'd socket does not keep its loop alive.
  void ref() const;
  void unref() const;
  [[nodiscard]] bool has_ref() const;

  [[nodiscard]] Address local_address() const;
  [[nodiscard]] Address remote_address() const;

  // Bytes written that the kernel has not taken yet.
  [[nodiscard]] std::size_t unsent() const;

  // Takes the connection off this loop, where the socket counts as closed. No read or write may be waiting.
  [[nodiscard]] DetachedSocket detach() const;

 private:
  void add_close_listener(detail::Callback<void(const std::exception_ptr&)> listener) const;

  detail::Handle<detail::SocketCore> core_;
};

// `host` is an address or a name. A name's addresses are tried in turn.
Promise<Socket> connect(std::string host, std::uint16_t port, std::stop_token token = {},
                        detail::Site site = detail::Site::current());

Promise<Socket> connect_unix(std::filesystem::path path, std::stop_token token = {},
                             detail::Site site = detail::Site::current());

}  // namespace net
}  // namespace rondo
