#include <algorithm>
#include <array>
#include <cerrno>
#include <rondo/detail/io_results.hpp>
#include <rondo/detail/listener.hpp>

#include "endpoint.hpp"

namespace rondo::detail {

// Linux passes a new connection's own network error on through accept().
static bool concerns_one_client(int error) noexcept {
  return std::ranges::contains(std::array{ECONNABORTED, ECONNRESET, EHOSTDOWN, EHOSTUNREACH, EINTR, ENETDOWN,
                                          ENETUNREACH, ENONET, ENOPROTOOPT, EOPNOTSUPP, EPROTO, ETIMEDOUT},
                               error);
}

void Accepted::leave_listener() noexcept {
  Link<Accepted>::unlink();
  if (const Ref<Listener> listener = std::move(listener_)) listener->on_connection_gone();
}

Listener::Listener(net::Binding binding) : ServerCore(binding.address()), binding_(std::move(binding)) {
  require_loop("listen");
  if (!binding_.fd_) throw_empty("listen, given a Binding,");
}

net::Server Listener::start(Site site) {
  attach(*this, std::move(binding_.fd_));
  open(site);
  watch(readable);
  return net::Server(*this);
}

void Listener::track(Accepted& connection) noexcept {
  connection.listener_ = Ref(*this);
  connections_.push_back(connection);
}

void Listener::on_ready(int /*events*/) noexcept {
  Slice& slice = current_loop->slice;
  slice.restart();
  for (bool more = true; std::exchange(more, false) && is_attached() && slice.allows_step();) {
    dispatch_io(site(), [&] {
      try {
        more = accept_one();
      } catch (...) {
        more = true;
        report(std::current_exception());
      }
    });
  }
}

// False if there is no point in trying again at once.
bool Listener::accept_one() {
  Endpoint remote;
  Descriptor accepted(accept4(fd(), remote.raw(), &remote.size, SOCK_NONBLOCK | SOCK_CLOEXEC));
  if (!accepted) {
    const int error = errno;
    if (concerns_one_client(error)) return true;
    if (error == EAGAIN) {
      shortage_reported_ = false;
    } else {
      pause_after(error);
    }
    return false;
  }
  on_connection(std::move(accepted), remote.address());
  return true;
}

// The socket stays readable, so watching it would spin. Clients wait in the backlog meanwhile.
void Listener::pause_after(int error) {
  constexpr auto pause = std::chrono::milliseconds(20);
  timer_ = set_timeout([this] { watch(readable); }, pause, site()).unref();
  watch(0);
  if (std::exchange(shortage_reported_, true)) return;
  const char* advice = error == EMFILE ? " is paused until a descriptor is free (see ulimit -n)" : " is paused";
  report(errno_failure(error, "accept on " + to_string(address()) + advice));
}

void Listener::stop_listening() noexcept {
  binding_ = {};  // first: while the socket is open, no other file can have the identity of its file
  detach();
  std::exchange(timer_, {}).cancel();
}

void Listener::wind_down(std::chrono::nanoseconds /*grace*/) noexcept {
  const bool was_listening = is_attached();
  stop_listening();
  if (connections_.empty()) {
    if (was_listening) conclude();
    return;
  }
  // Not from here: the caller may be one of these connections' handlers.
  defer_to_pending_phase([self = Ref(*this)] { self->tell_connections(&Accepted::finish_soon); }, site());
  try {
    grace_.when_over([this] { tell_connections(&Accepted::cut); }, site());
  } catch (const std::bad_alloc&) {
    const auto cut_at_once = [self = Ref(*this), failure = std::current_exception()] {
      self->tell_connections(&Accepted::cut);
      self->report(failure);
    };
    defer_to_pending_phase(cut_at_once, site());
  }
}

// The action may close any connection. `connections_` must not look empty meanwhile, so each goes round to the back.
void Listener::tell_connections(void (Accepted::*action)()) {
  struct Marker final : Accepted {
    void cut() override {}
  } end;
  if (connections_.empty()) return;
  connections_.push_back(end);
  while (&connections_.front() != &end) {
    Accepted& connection = connections_.pop_front();
    connections_.push_back(connection);
    (connection.*action)();
  }
  end.unlink();
  on_connection_gone();
}

void Listener::on_connection_gone() noexcept {
  if (is_open() && is_closing() && connections_.empty()) conclude();
}

void Listener::on_finish() noexcept {
  stop_listening();
  ServerCore::on_finish();
}

}  // namespace rondo::detail
