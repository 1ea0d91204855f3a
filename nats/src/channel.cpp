// The loop's side of a broadcast channel: it feeds what a subscription hears into the channel's private port.
#include <format>
#include <rondo/detail/nats_channel.hpp>

#include "connection_core.hpp"
#include "failures.hpp"

namespace rondo::nats::detail {
namespace {

// An unread message counts against its subscription's bytes.
struct ReservedReceived : Received {
  explicit ReservedReceived(Message& message)
      : Received{std::move(message.payload), nullptr}, reservation(std::move(message.reservation)) {}
  Reservation reservation;
};

class RemoteChannel final : public Channel, ConnectionUser {
 public:
  using Ends = std::pair<Port<ReceivedPtr, void>, Port<void, ReceivedPtr>>;

  RemoteChannel(const Connection& connection, std::string channel_name, std::size_t capacity, Ends ends)
      : Channel(std::move(channel_name), std::move(ends.second)),
        core_(ConnectionCore::of(connection, "nats::BroadcastChannel")),
        connection_(connection),
        subject_(broadcast_subject(decoder->name)),
        capacity_(capacity),
        writer_(std::move(ends.first)),
        subscription_(core_.transport->subscribe({.subject = subject_, .ignored_sender = identity_, .gapless = true})) {
    // Nothing here throws, so the destructor will undo it.
    subscription_->on_message = [this](Message message) { receive(message); };
    core_.users.push_back(*this);
  }
  ~RemoteChannel() override { close(); }

  bool post(std::string payload) override {
    if (is_closed() || !core_.transport->is_up()) return false;
    Transport& transport = *core_.transport;
    if (payload.size() > transport.max_payload()) {
      throw Error(errc::too_large, decoder->error_prefix() + "the message " + transport.too_large_text(payload.size()));
    }
    if (transport.send({subject_, identity_, std::move(payload)})) return true;
    throw Error(rondo::errc::queue_full, decoder->error_prefix() + Transport::full_buffer_text);
  }

  void close() noexcept override { on_end(nullptr); }
  [[nodiscard]] bool is_closed() const noexcept override { return !connection_; }

 private:
  void on_loss(const std::exception_ptr& cause) noexcept override {
    push_failure(errc::disconnected, [&] { return "messages may have been missed (" + describe(cause) + ")"; });
  }

  void on_closing(std::chrono::milliseconds /*grace*/) noexcept override { close(); }

  void on_end(const std::exception_ptr& lack_of_memory) noexcept override {
    if (is_closed()) return;
    end_stream(lack_of_memory);
    ConnectionUser::unlink();
    connection_.reset();
  }

  void receive(Message& message) noexcept {
    if (!message.dropped) return push([&] { return std::make_shared<const ReservedReceived>(message); });
    push_failure(rondo::errc::queue_full,
                 "it fell max_buffered_bytes behind and hears no more; read faster, or raise that limit");
    close();
  }

  void push_failure(std::error_code code, LazyText text) noexcept {
    push([&] { return std::make_shared<const Received>(Received{{}, failure(code, std::move(text))}); });
  }

  // What cannot go into the port ends the stream, so that it has no gap.
  template <class F>
  void push(F make_item) noexcept {
    try {
      if (writer_.try_post(make_item())) return;
      end_stream(failure(rondo::errc::queue_full, [this] {
        return std::format("it fell {} messages behind and hears no more; read faster, or raise its capacity",
                           capacity_);
      }));
    } catch (...) {
      end_stream(std::current_exception());
    }
  }

  // A second call changes nothing.
  void end_stream(std::exception_ptr cause) noexcept {
    writer_.close(std::move(cause));
    core_.transport->unsubscribe(subscription_);
  }

  [[nodiscard]] std::exception_ptr failure(std::error_code code, LazyText text) const noexcept {
    return make_failure(code, [&] { return decoder->error_prefix() + text.text(); });
  }

  ConnectionCore& core_;  // `connection_` keeps it alive while the channel is open
  std::optional<Connection> connection_;
  const std::string subject_;
  // The reply subject of what this channel posts, by which it knows its own messages when the server sends them back.
  const std::string identity_ = unique_subject();
  const std::size_t capacity_;
  const Port<ReceivedPtr, void> writer_;
  std::shared_ptr<Subscription> subscription_;
};

}  // namespace

Handle<Channel> Channel::open(const Connection& connection, std::string name, BroadcastOptions options, Site site) {
  ConnectionCore::open_for(connection, "nats::BroadcastChannel");
  auto [writer, reader] = make_ends<ReceivedPtr, void>(options.capacity);
  reader->bind("nats::BroadcastChannel", site);
  RemoteChannel::Ends ends(std::move(writer), std::move(reader));
  return Handle<Channel>(*make_ref<RemoteChannel>(connection, std::move(name), options.capacity, std::move(ends)));
}

Channel::Channel(std::string name, Port<void, ReceivedPtr> port)
    : decoder(std::make_shared<ChannelDecoder>(ChannelDecoder{std::move(name), {}})), reader(std::move(port)) {}

std::string ChannelDecoder::error_prefix() const { return "nats: channel '" + name + "': "; }

void ChannelDecoder::report(const std::exception_ptr& failure) const {
  if (error_listeners.emit(failure)) return;
  if (error_code_of(failure) == rondo::errc::queue_full || is_bad_alloc(failure)) std::rethrow_exception(failure);
  report_to_stderr(failure);
}

}  // namespace rondo::nats::detail
