// What is behind a net::Socket: a stream with a peer, and perhaps with the server that accepted it.
#pragma once

#include <rondo/detail/listener.hpp>
#include <rondo/detail/stream_core.hpp>
#include <rondo/net/socket.hpp>
#include <string>

namespace rondo::detail {

class SocketCore final : public StreamCore, public Accepted {
 public:
  static Ref<SocketCore> start(Descriptor fd, net::Address remote, Site site);
  static Ref<SocketCore> adopt(net::DetachedSocket detached, Site site);
  // Throws if the handle is empty or of another thread.
  static SocketCore& of(const net::Socket& socket, std::string_view operation);
  using StreamCore::start;

  explicit SocketCore(net::Address remote) noexcept : StreamCore(Role::duplex), remote_(std::move(remote)) {}

  [[nodiscard]] const net::Address& remote_address() const noexcept { return remote_; }
  // Throws if it is closed.
  [[nodiscard]] int descriptor(std::string_view operation) const;

  net::DetachedSocket leave_loop();

  // Between these two, a server's handler has the socket. What one that fails had written must not look complete.
  void on_handler_start() noexcept { has_handler_ = true; }
  void on_handler_end(bool has_failed);

 private:
  [[nodiscard]] std::string description() const override;
  void cut() override;
  void on_last_handle() noexcept override;
  void on_closed(std::error_code failure) noexcept override;

  net::Address remote_;
  bool has_handler_ = false;
};

}  // namespace rondo::detail
