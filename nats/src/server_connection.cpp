#include "server_connection.hpp"

#include <fcntl.h>
#include <poll.h>

#include <array>
#include <format>
#include <string_view>

#include "credentials.hpp"
#include "failures.hpp"
#include "handshake_timeout.hpp"
#include "login_timeout.hpp"
#include "subjects.hpp"

namespace rondo::nats::detail {

void ServerConnection::set_callbacks(natsOptions* target) {
  const natsEvLoop_Attach attach = [](void** closure, void* self, natsConnection*, natsSock socket) noexcept {
    *closure = self;
    static_cast<ServerConnection*>(self)->socket_ = socket;
    fcntl(socket, F_SETFD, FD_CLOEXEC);  // or a child process would hold the connection open
    return NATS_OK;
  };
  // libnats stops reading only when it is about to close the socket.
  const natsEvLoop_ReadAddRemove want_input = [](void* closure, bool wanted) noexcept {
    auto& self = *static_cast<ServerConnection*>(closure);
    if (wanted) return NATS_OK;
    self.was_silent_ = self.watchdog_ && self.watchdog_->stop();
    self.socket_ = -1;
    return NATS_OK;
  };
  const natsEvLoop_WriteAddRemove want_output = [](void* closure, bool wanted) noexcept {
    auto& self = *static_cast<ServerConnection*>(closure);
    self.has_output_.store(wanted);
    if (std::this_thread::get_id() != self.polling_thread_) self.wakeup_.signal();
    return NATS_OK;
  };
  const natsErrHandler report = [](natsConnection*, natsSubscription*, natsStatus status, void* closure) noexcept {
    if (last_detail(status).contains(permission_probe)) return;
    const char* what = status == NATS_SLOW_CONSUMER ? "nats: messages came too fast, and some were dropped"
                                                    : "nats: the server refused a subject or the credentials";
    static_cast<ServerConnection*>(closure)->on_error_(failure_from(status, what));
  };
  const natsConnectionHandler closed = [](natsConnection*, void* closure) noexcept {
    auto& self = *static_cast<ServerConnection*>(closure);
    const std::lock_guard lock(self.mutex_);
    self.callbacks_have_ended_ = true;
    self.changed_.notify_one();
  };
  check_connecting(
      natsOptions_SetEventLoop(target, this, attach, want_input, want_output, [](void*) { return NATS_OK; }));
  check_connecting(natsOptions_SetErrorHandler(target, report, this));
  check_connecting(natsOptions_SetClosedCB(target, closed, this));
}

void ServerConnection::open(natsOptions* options, unsigned short port) {
  polling_thread_ = std::this_thread::get_id();
  const HandshakeTimeout handshake(silence_limit_);
  LoginTimeout login(port, silence_limit_);
  natsStatus status = connect_and_log_in(&connection_, options);
  if (login.stop() && status == NATS_PROTOCOL_ERROR) status = NATS_TIMEOUT;
  if (status == NATS_SSL_ERROR && handshake.has_expired()) status = NATS_TIMEOUT;
  was_unreachable_ = is_unreachable(status);
  check_connecting(status);
  uses_tls_ = handshake.has_begun();
  watchdog_.emplace(socket_, silence_limit_);
  pinger_.emplace(connection_, silence_limit_ / 4, wakeup_);
}

void ServerConnection::poll() noexcept {
  const short events = has_output() ? POLLIN | POLLOUT : POLLIN;
  std::array<pollfd, 2> polled{{{socket_, events, 0}, {wakeup_.descriptor(), POLLIN, 0}}};
  if (::poll(polled.data(), polled.size(), -1) <= 0) return;
  const short ready = polled[0].revents;
  if ((ready & ~POLLOUT) != 0) natsConnection_ProcessReadEvent(connection_);
  // A broken socket is read to its end, which may hold the server's reason. A write would fail, and close it first.
  if ((ready & ~POLLIN) == POLLOUT && has_output()) natsConnection_ProcessWriteEvent(connection_);
  if (polled[1].revents == 0) return;
  // Waking this thread often takes the core from the loop at its first message. This lets it add the rest of its batch.
  std::this_thread::yield();
  wakeup_.clear();
}

std::exception_ptr ServerConnection::cause_of_loss() const noexcept {
  return make_failure(errc::disconnected, [this] {
    std::string text = "nats: the connection to the server was lost";
    const char* reason = nullptr;
    if (was_silent_) return std::format("{}: it was silent for {} ms", text, silence_limit_.count());
    if (natsConnection_GetLastError(connection_, &reason) == NATS_ERR)
      return std::format("{}: it said '{}'", text, reason);
    return text;
  });
}

void ServerConnection::close() noexcept {
  if (connection_ == nullptr) return;
  if (has_output()) natsConnection_ProcessWriteEvent(connection_);  // or libnats would wait for that to be sent
  natsConnection_Close(connection_);
  pinger_.reset();
  watchdog_.reset();
  natsConnection_Destroy(std::exchange(connection_, nullptr));
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this] { return std::exchange(callbacks_have_ended_, false); });
}

}  // namespace rondo::nats::detail
