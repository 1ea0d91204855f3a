// Named channels on which every loop of the process can talk to all the others.
#pragma once

#include <concepts>
#include <cstddef>
#include <exception>
#include <optional>
#include <rondo/detail/broadcast_core.hpp>
#include <rondo/port.hpp>
#include <stop_token>
#include <string>
#include <typeinfo>
#include <utility>

namespace rondo {

struct BroadcastOptions {
  // How many unread messages this channel may hold. At least 1.
  std::size_t capacity = 65536;
};

// Hears what the other channels of its name post from now on, in order for each sender. A sender never waits: a
// channel that falls more than its capacity behind keeps what it holds, hears no more and then fails with queue_full.
// Destroying it closes it, unless it has a message listener.
template <class T>
class BroadcastChannel {
  using Site = detail::Site;

 public:
  using bound_to_loop = std::true_type;

  // Throws invalid_argument if the name is open with another T.
  explicit BroadcastChannel(std::string name, BroadcastOptions options = {}, Site site = Site::current()) {
    static_assert(detail::Copyable<T>,
                  "rondo: each receiver gets a copy of a broadcast message; share one with std::shared_ptr<const T>");
    detail::require_loop("BroadcastChannel");
    auto [feeder, reader] = detail::make_ends<T, void>(options.capacity);
    reader->bind("BroadcastChannel", site);
    reader_ = Port<void, T>(std::move(reader));
    core_ = detail::Handle(*detail::make_ref<detail::BroadcastCore>(std::move(name), typeid(T), options.capacity,
                                                                    std::move(feeder), site));
  }
  BroadcastChannel(BroadcastChannel&&) noexcept = default;
  BroadcastChannel& operator=(BroadcastChannel&&) noexcept = default;

  // Sends a copy to every other channel of this name. False if this one is closed.
  bool post(const T& message) const {
    detail::BroadcastCore& sender = core("BroadcastChannel::post");
    if (sender.is_closed()) return false;
    for (const auto& inbox : sender.others()) {
      inbox->send([inbox, copy = message]() mutable { arrive(inbox->core, std::move(copy)); });
    }
    return true;
  }

  // Empty once it is closed and drained. It rejects with queue_full instead if the channel fell behind.
  Promise<std::optional<T>> receive(const std::stop_token& token = {}, Site site = Site::current()) const {
    const auto count = [inbox = core("BroadcastChannel::receive").inbox](T&& message) {
      inbox->count_read();
      return std::move(message);
    };
    return detail::receive_converted<T>([&] { return reader_.receive(token, site); }, count, site);
  }

  // The one listener, in place of receive(). If it returns a promise, the next message waits for that.
  template <std::invocable<T> F>
  void on_message(F&& listener, Site site = Site::current()) const {
    detail::BroadcastCore& channel = core("BroadcastChannel::on_message");
    reader_.on_message(
        [inbox = channel.inbox, call = detail::as_callback<T>(std::forward<F>(listener))](T message) mutable {
          inbox->count_read();
          return call(std::move(message));
        },
        site);
    reader_.on_close([kept = detail::Ref(channel)] { kept->report_failure(); }, site);
    channel.has_listener = true;
  }

  // Gets queue_full after the message listener's last message, if the channel fell behind. Without one, that is an
  // uncaught exception.
  template <std::invocable<std::exception_ptr> F>
  void on_error(F&& listener) const {
    core("BroadcastChannel::on_error").error_listeners.on(detail::in_context(std::forward<F>(listener)));
  }

  // Only this channel closes. What was posted before can still be read.
  void close() const { core("BroadcastChannel::close").close(); }
  [[nodiscard]] bool is_closed() const { return core("BroadcastChannel::is_closed").is_closed(); }
  [[nodiscard]] const std::string& name() const { return core("BroadcastChannel::name").name; }

  // A listener or a waiting receive() keeps the loop alive, unless the channel is unref'd.
  void ref() const { reader_.ref(); }
  void unref() const { reader_.unref(); }
  [[nodiscard]] bool has_ref() const { return reader_.has_ref(); }

 private:
  detail::BroadcastCore& core(std::string_view operation) const {
    return core_.on_its_thread(operation);  // a channel whose loop has ended is simply closed
  }

  static void arrive(detail::BroadcastCore* channel, T&& message) {
    if (channel == nullptr) return;
    try {
      static_cast<detail::PortEnd<T, detail::Nothing>&>(channel->feeder()).post(std::move(message));
    } catch (...) {
      channel->break_off(std::current_exception());
    }
    channel->count_arrival();
  }

  Port<void, T> reader_;
  detail::Handle<detail::BroadcastCore> core_;
};

}  // namespace rondo
