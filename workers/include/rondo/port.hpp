// Typed channels between loops. Messages are moved, arrive once and in order, and leave at the call.
#pragma once

#include <concepts>
#include <cstddef>
#include <exception>
#include <optional>
#include <rondo/detail/linkage.hpp>
#include <rondo/detail/port_end.hpp>
#include <rondo/promise.hpp>
#include <rondo/sendable.hpp>
#include <stop_token>
#include <utility>

namespace rondo {

struct ChannelOptions {
  // How many unread messages send() and try_post() allow, each way. At least 1.
  std::size_t capacity = 1024;
};

namespace detail {

// The calls that Port and Worker share. A direction that carries nothing may be given as void.
template <class Outgoing, class Incoming>
class PortCalls {
  using Send = Stored<Outgoing>;
  using Receive = Stored<Incoming>;

 public:
  // False if the port is closed. It may exceed the capacity, and throws queue_full at millions of unread messages.
  // A message that is not accepted is untouched.
  bool post(Send&& message) const { return end("Port::post").post(std::move(message)); }
  bool post(const Send& message) const {
    require_copyable();
    return end("Port::post").post(message);
  }

  // False, with the message untouched, if the port is closed or at capacity.
  bool try_post(Send&& message) const { return end("Port::try_post").try_post(std::move(message)); }
  bool try_post(const Send& message) const {
    require_copyable();
    return end("Port::try_post").try_post(message);
  }

  // Waits while the port is at capacity. If it rejects, the message was not sent.
  Promise<void> send(Send message, const std::stop_token& token = {}, Site site = Site::current()) const {
    return end("Port::send").send(std::move(message), token, site);
  }

  // Empty once the port is closed and drained. It rejects instead if the port was closed by a failure.
  Promise<std::optional<Receive>> receive(const std::stop_token& token = {}, Site site = Site::current()) const {
    return end("Port::receive").receive(token, site);
  }

  // The port's one listener, in place of receive(). If it returns a promise, the next message waits for that.
  template <std::invocable<Receive> F>
  void on_message(F&& listener, Site site = Site::current()) const {
    end("Port::on_message").on_message(std::forward<F>(listener), site);
  }

  // Runs once either end has closed, after the last message if this end is reading them.
  template <std::invocable F>
  void on_close(F&& listener, Site site = Site::current()) const {
    end("Port::on_close").add_close_listener(as_callback(std::forward<F>(listener)), site);
  }

  // The same, with the failure that the port was closed with, or null after a clean end.
  template <std::invocable<std::exception_ptr> F>
    requires(!std::invocable<F>)
  void on_close(F&& listener, Site site = Site::current()) const {
    on_close(
        [&port = end("Port::on_close"), call = as_callback<std::exception_ptr>(std::forward<F>(listener))]() mutable {
          call(port.receive_failure());
        },
        site);
  }

  // Closes both directions. Either end can still read what was sent before. With a failure, receive() rejects with it
  // after that.
  void close(std::exception_ptr failure = nullptr) const { end("Port::close").close(std::move(failure)); }
  [[nodiscard]] bool is_closed() const { return end("Port::is_closed").is_closed(); }

 protected:
  PortCalls() = default;
  explicit PortCalls(Handle<PortCore> core) noexcept : core_(std::move(core)) {}

  RONDO_ALWAYS_INLINE PortEnd<Send, Receive>& end(std::string_view operation) const {
    if (!core_) [[unlikely]] {
      throw_empty(operation);
    }
    core_->require_thread(operation);
    return static_cast<PortEnd<Send, Receive>&>(*core_);
  }

  Handle<PortCore> core_;

 private:
  friend struct PortAccess;

  static void require_copyable() {
    static_assert(Copyable<Send>, "rondo: this message cannot be copied; pass it with std::move");
  }
};

// The way from a port to its end, for Rondo's own code.
struct PortAccess {
  // Null for an empty port.
  template <class Send, class Receive>
  static PortCore* core_or_null(const PortCalls<Send, Receive>& port, std::string_view operation) {
    return port.core_ ? &port.end(operation) : nullptr;
  }
  template <class Send, class Receive>
  static PortCore& core(const PortCalls<Send, Receive>& port) {
    return port.end("Pool::pipe");
  }
};

std::size_t checked_capacity(std::size_t capacity);

template <class A, class B>
std::pair<Handle<PortCore>, Handle<PortCore>> make_ends(std::size_t capacity) {
  require_sendable<A, B>();
  const auto channel = make_ref<Channel<Stored<A>, Stored<B>>>(checked_capacity(capacity));
  const auto left = make_ref<PortEnd<Stored<A>, Stored<B>>>(channel, true, channel->from_left, channel->from_right);
  const auto right = make_ref<PortEnd<Stored<B>, Stored<A>>>(channel, false, channel->from_right, channel->from_left);
  return {Handle<PortCore>(*left), Handle<PortCore>(*right)};
}

}  // namespace detail

// One end of a channel. Until it starts receiving it can be sent to another loop, with its queued messages.
// Destroying it closes it, unless it has a message listener: then it lives until either end closes.
template <class Send, class Receive>
class Port : public detail::PortCalls<Send, Receive> {
 public:
  using one_loop_at_a_time = std::true_type;

  // An empty port, good only for assigning to.
  Port() = default;
  explicit Port(detail::Handle<detail::PortCore> core) noexcept : detail::PortCalls<Send, Receive>(std::move(core)) {}
  Port(Port&&) noexcept = default;
  Port& operator=(Port&&) noexcept = default;

  // An unref'd port does not keep its loop alive.
  void ref() const { this->end("Port::ref").set_ref(true); }
  void unref() const { this->end("Port::unref").set_ref(false); }
  [[nodiscard]] bool has_ref() const { return this->end("Port::has_ref").has_ref(); }

 private:
  friend void check_departure(const Port& port) {
    if (port.core_) port.core_->require_free();
  }
};

// The first port sends A and receives B; the second does the reverse. It needs no loop.
template <class A, class B = A>
std::pair<Port<A, B>, Port<B, A>> make_channel(ChannelOptions options = {}) {
  auto [left, right] = detail::make_ends<A, B>(options.capacity);
  return {Port<A, B>(std::move(left)), Port<B, A>(std::move(right))};
}

}  // namespace rondo
