// The Socket handle.
#include "socket_core.hpp"

namespace rondo::net {

Socket::Socket(DetachedSocket detached, detail::Site site)
    : Socket(*detail::SocketCore::adopt(std::move(detached), site)) {}
Socket::Socket(detail::SocketCore& core) noexcept : core_(core) {}

Promise<std::string> Socket::read(const std::stop_token& token) const {
  return core_.on_its_loop("Socket::read").read(token);
}

Promise<void> Socket::write(std::string bytes, const std::stop_token& token) const {
  return core_.on_its_loop("Socket::write").write(std::move(bytes), token);
}

Promise<void> Socket::end(const std::stop_token& token) const { return core_.on_its_loop("Socket::end").end(token); }
void Socket::close() const { core_.on_its_thread("Socket::close").close(); }
bool Socket::is_closed() const { return !core_.on_its_thread("Socket::is_closed").is_open(); }

void Socket::add_close_listener(detail::SocketCore::CloseListener listener) const {
  core_.on_its_loop("Socket::on_close").add_close_listener(std::move(listener));
}

void Socket::ref() const { core_.on_its_thread("Socket::ref").set_ref(true); }
void Socket::unref() const { core_.on_its_thread("Socket::unref").set_ref(false); }
bool Socket::has_ref() const { return core_.on_its_thread("Socket::has_ref").has_ref(); }

Address Socket::local_address() const { return core_.on_its_thread("Socket::local_address").local_address(); }
Address Socket::remote_address() const { return core_.on_its_thread("Socket::remote_address").remote_address(); }
std::size_t Socket::unsent() const { return core_.on_its_thread("Socket::unsent").unsent(); }
DetachedSocket Socket::detach() const { return core_.on_its_loop("Socket::detach").leave_loop(); }

}  // namespace rondo::net
