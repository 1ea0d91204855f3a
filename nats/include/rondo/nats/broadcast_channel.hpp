// Named channels on which every process of a NATS system can talk to all the others.
#pragma once

#include <concepts>
#include <exception>
#include <optional>
#include <rondo/broadcast_channel.hpp>
#include <rondo/detail/nats_channel.hpp>
#include <rondo/detail/reactions.hpp>
#include <rondo/nats/connection.hpp>
#include <stop_token>
#include <string>
#include <utility>

namespace rondo::nats {

// Hears what the other channels of its name post, in any process, in order for each sender and at most once. It hears
// what reaches the server after it does: Connection::flush waits for that. Destroying it closes it, unless it has a
// message listener.
template <class T>
class BroadcastChannel {
  using Site = detail::Site;

 public:
  using bound_to_loop = std::true_type;

  // The name is any 1 to 255 bytes.
  BroadcastChannel(const Connection& connection, std::string name, BroadcastOptions options = {},
                   Site site = Site::current())
      : channel_(detail::Channel::open(connection, std::move(name), options, site)) {
    detail::require_transferable<T>();
  }
  BroadcastChannel(BroadcastChannel&&) noexcept = default;
  BroadcastChannel& operator=(BroadcastChannel&&) noexcept = default;

  // False if the channel is closed or the connection is down. Throws too_large, or queue_full if the server does not
  // take messages as fast as they are posted.
  bool post(const T& message) const { return channel("nats::BroadcastChannel::post").post(detail::encode(message)); }

  // Empty once it is closed and drained. It rejects once for an undecodable message and once for each loss of the
  // connection, and the channel goes on. It rejects with queue_full if the channel fell behind, which ends it.
  // So does a lack of memory to keep a message.
  Promise<std::optional<T>> receive(const std::stop_token& token = {}, Site site = Site::current()) const {
    const auto& reader = channel("nats::BroadcastChannel::receive").reader;
    const auto decode = [from = channel_->decoder](const detail::ReceivedPtr& received) {
      return from->template read<T>(*received);
    };
    return detail::receive_converted<T>([&] { return reader.receive(token, site); }, decode, site);
  }

  // The one listener, in place of receive(). If it returns a promise, the next message waits for that.
  template <std::invocable<T> F>
  void on_message(F&& listener, Site site = Site::current()) const {
    const auto& reader = channel("nats::BroadcastChannel::on_message").reader;
    reader.on_message(
        [from = channel_, call = detail::as_callback<T>(std::forward<F>(listener))](detail::ReceivedPtr next) mutable {
          std::optional<T> message;
          try {
            message.emplace(from->decoder->template read<T>(*next));
          } catch (...) {
            from->decoder->report(std::current_exception());
          }
          if constexpr (detail::ReturnsPromise<std::decay_t<F>, T>) {
            return message ? call(*std::move(message)).then([] {}) : resolved();
          } else if (message) {
            call(*std::move(message));
          }
        },
        site);
    reader.on_close(
        [to = channel_->decoder](const std::exception_ptr& failure) {
          if (failure) to->report(failure);
        },
        site);
  }

  // Gets what receive() would reject with. Without one, queue_full and bad_alloc are uncaught exceptions and the rest
  // goes to standard error.
  template <std::invocable<std::exception_ptr> F>
  void on_error(F&& listener) const {
    channel("nats::BroadcastChannel::on_error")
        .decoder->error_listeners.on(rondo::detail::in_context(std::forward<F>(listener)));
  }

  // Only this channel closes. What has arrived can still be read.
  void close() const { channel("nats::BroadcastChannel::close").close(); }
  [[nodiscard]] bool is_closed() const { return channel("nats::BroadcastChannel::is_closed").is_closed(); }
  [[nodiscard]] const std::string& name() const { return channel("nats::BroadcastChannel::name").decoder->name; }

  // A listener or a waiting receive() keeps the loop alive, unless the channel is unref'd.
  void ref() const { channel("nats::BroadcastChannel::ref").reader.ref(); }
  void unref() const { channel("nats::BroadcastChannel::unref").reader.unref(); }
  [[nodiscard]] bool has_ref() const { return channel("nats::BroadcastChannel::has_ref").reader.has_ref(); }

 private:
  // A channel whose loop has ended acts as a closed one.
  detail::Channel& channel(std::string_view operation) const { return channel_.on_its_thread(operation); }

  detail::Handle<detail::Channel> channel_;
};

}  // namespace rondo::nats
