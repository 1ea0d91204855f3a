// The Socket handle.
#include "net_socket_core.hpp"

namespace rondo::net {

Socket::Socket() noexcept = default;
Socket::Socket(DetachedSocket detached, detail::Site site)
    : Socket(*detail::SocketCore::adopt(std::move(detached), site)) {}
Socket::Socket(detail::SocketCore& core) noexcept : core_(core) { core.add_handle(); }
Socket::Socket(Socket&& other) noexcept = default;

Socket::Socket(const Socket& other) noexcept : core_(other.core_) {
  if (core_) core_->add_handle();
}

Socket& Socket::operator=(Socket other) noexcept {
  std::swap(core_, other.core_);
  return *this;
}

Socket::~Socket() {
  if (!core_) return;
  const detail::LoopId owner = core_->owner();
  detail::release_on_owner(owner, std::move(core_), &detail::SocketCore::drop_handle);
}

Promise<std::string> Socket::read(const std::stop_token& token) const {
  return on_its_loop(core_, "Socket::read").read(token);
}

Promise<void> Socket::write(std::string bytes, const std::stop_token& token) const {
  return on_its_loop(core_, "Socket::write").write(std::move(bytes), token);
}

Promise<void> Socket::end(const std::stop_token& token) const { return on_its_loop(core_, "Socket::end").end(token); }
void Socket::close() const { on_its_thread(core_, "Socket::close").close(); }
bool Socket::is_closed() const { return !on_its_thread(core_, "Socket::is_closed").is_open(); }

void Socket::add_close_listener(detail::SocketCore::CloseListener listener) const {
  on_its_loop(core_, "Socket::on_close").add_close_listener(std::move(listener));
}

void Socket::ref() const { on_its_thread(core_, "Socket::ref").set_ref(true); }
void Socket::unref() const { on_its_thread(core_, "Socket::unref").set_ref(false); }
bool Socket::has_ref() const { return on_its_thread(core_, "Socket::has_ref").has_ref(); }

Address Socket::local_address() const { return on_its_thread(core_, "Socket::local_address").local_address(); }
Address Socket::remote_address() const { return on_its_thread(core_, "Socket::remote_address").remote_address(); }
std::size_t Socket::unsent() const { return on_its_thread(core_, "Socket::unsent").unsent(); }
DetachedSocket Socket::detach() const { return on_its_loop(core_, "Socket::detach").leave_loop(); }

}  // namespace rondo::net
