// Named channels on which every process of a NATS system can talk to all the others.
#pragma once

#include <concepts>
#include <exception>
#include <memory>
#include <optional>
#include <rondo/broadcast_channel.hpp>
#include <rondo/detail/nats_codec.hpp>
#include <rondo/detail/reactions.hpp>
#include <rondo/nats/connection.hpp>
#include <rondo/port.hpp>
#include <stop_token>
#include <string>
#include <utility>

namespace rondo::nats {
namespace detail {

// A message that has not been decoded yet, or a failure in its place in the stream.
struct Arrival {
  std::string payload;
  std::exception_ptr failure;
};
using ArrivalPtr = std::shared_ptr<const Arrival>;

// Turns one channel's arrivals into values and errors. Sharing it does not keep the channel open.
struct Interpreter {
  template <class T>
  [[nodiscard]] T read(const Arrival& arrival) const {
    if (arrival.failure) std::rethrow_exception(arrival.failure);
    return decode<T>(arrival.payload, Part::whole, [this] { return about() + "a message"; });
  }

  [[nodiscard]] std::string about() const;
  // For a channel with a message listener, which has no receive() to reject.
  void report(const std::exception_ptr& failure) const;

  std::string name;
  Emitter<std::exception_ptr> error_listeners;
};

// One channel, apart from the type of its messages. What arrives goes into a private port, which does the
// listening, the receiving and the counting against the capacity.
class Channel : public Counted {
 public:
  static std::shared_ptr<Channel> open(const Connection& connection, std::string name, BroadcastOptions options,
                                       Site site);

  virtual bool post(std::string payload) = 0;
  virtual void close() noexcept = 0;
  [[nodiscard]] virtual bool is_closed() const noexcept = 0;

  const LoopId owner = current_loop_id;
  const std::shared_ptr<Interpreter> interpreter;
  const Port<void, ArrivalPtr> reader;

 protected:
  Channel(std::string name, Port<void, ArrivalPtr> port);
};

}  // namespace detail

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
    const auto decode = [from = channel_->interpreter](const detail::ArrivalPtr& arrival) {
      return from->template read<T>(*arrival);
    };
    return detail::receive_converted<T>([&] { return reader.receive(token, site); }, decode, site);
  }

  // The one listener, in place of receive(). If it returns a promise, the next message waits for that.
  template <std::invocable<T> F>
  void on_message(F&& listener, Site site = Site::current()) const {
    const auto& reader = channel("nats::BroadcastChannel::on_message").reader;
    reader.on_message(
        [from = channel_, call = detail::as_callback<T>(std::forward<F>(listener))](detail::ArrivalPtr next) mutable {
          std::optional<T> message;
          try {
            message.emplace(from->interpreter->template read<T>(*next));
          } catch (...) {
            from->interpreter->report(std::current_exception());
          }
          if constexpr (detail::ReturnsPromise<std::decay_t<F>, T>) {
            return message ? call(*std::move(message)).then([] {}) : resolved();
          } else if (message) {
            call(*std::move(message));
          }
        },
        site);
    reader.on_close(
        [to = channel_->interpreter](const std::exception_ptr& failure) {
          if (failure) to->report(failure);
        },
        site);
  }

  // Gets what receive() would reject with. Without one, queue_full and bad_alloc are uncaught exceptions and the rest
  // goes to standard error.
  template <std::invocable<std::exception_ptr> F>
  void on_error(F&& listener) const {
    channel("nats::BroadcastChannel::on_error").interpreter->error_listeners.on(std::forward<F>(listener));
  }

  // Only this channel closes. What has arrived can still be read.
  void close() const { channel("nats::BroadcastChannel::close").close(); }
  [[nodiscard]] bool is_closed() const { return channel("nats::BroadcastChannel::is_closed").is_closed(); }
  [[nodiscard]] const std::string& name() const { return channel("nats::BroadcastChannel::name").interpreter->name; }

  // A listener or a waiting receive() keeps the loop alive, unless the channel is unref'd.
  void ref() const { channel("nats::BroadcastChannel::ref").reader.ref(); }
  void unref() const { channel("nats::BroadcastChannel::unref").reader.unref(); }
  [[nodiscard]] bool has_ref() const { return channel("nats::BroadcastChannel::has_ref").reader.has_ref(); }

 private:
  detail::Channel& channel(std::string_view operation) const {
    if (!channel_) detail::throw_empty(operation);
    detail::owner_is_running(channel_->owner, operation);  // a channel whose loop has ended is simply closed
    return *channel_;
  }

  std::shared_ptr<detail::Channel> channel_;
};

}  // namespace rondo::nats
