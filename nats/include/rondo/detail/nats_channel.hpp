// The part of nats::BroadcastChannel that does not depend on the type of its messages.
#pragma once

#include <exception>
#include <memory>
#include <rondo/broadcast_channel.hpp>
#include <rondo/detail/handle.hpp>
#include <rondo/detail/nats_codec.hpp>
#include <rondo/nats/connection.hpp>
#include <rondo/port.hpp>
#include <string>

namespace rondo::nats::detail {

// A message that has not been decoded yet, or a failure in its place in the stream.
struct Received {
  std::string payload;
  std::exception_ptr failure;
};
using ReceivedPtr = std::shared_ptr<const Received>;

// Turns what one channel receives into values and errors. Sharing it does not keep the channel open.
struct ChannelDecoder {
  template <class T>
  [[nodiscard]] T read(const Received& received) const {
    if (received.failure) std::rethrow_exception(received.failure);
    return decode<T>(received.payload, Part::whole, [this] { return error_prefix() + "a message"; });
  }

  [[nodiscard]] std::string error_prefix() const;
  // For a channel with a message listener, which has no receive() to reject.
  void report(const std::exception_ptr& failure) const;

  std::string name;
  Emitter<std::exception_ptr> error_listeners;
};

// One channel, apart from the type of its messages. What arrives goes into a private port, which does the
// listening, the receiving and the counting against the capacity.
class Channel : public LoopOwned {
 public:
  static Handle<Channel> open(const Connection& connection, std::string name, BroadcastOptions options, Site site);

  virtual bool post(std::string payload) = 0;
  virtual void close() noexcept = 0;
  [[nodiscard]] virtual bool is_closed() const noexcept = 0;

  const std::shared_ptr<ChannelDecoder> decoder;
  const Port<void, ReceivedPtr> reader;

 protected:
  Channel(std::string name, Port<void, ReceivedPtr> port);
};

}  // namespace rondo::nats::detail
