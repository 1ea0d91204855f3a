// The loop's side of a broadcast channel: it feeds what a subscription hears into the channel's private port.
#include <rondo/nats/broadcast_channel.hpp>

#include "connection_core.hpp"
#include "failures.hpp"
#include "handles.hpp"

namespace rondo::nats::detail {
namespace {

// An unread message counts against its subscription's bytes.
struct ChargedArrival : Arrival {
  explicit ChargedArrival(Message& message)
      : Arrival{std::move(message.payload), nullptr}, charge(std::move(message.charge)) {}
  Charge charge;
};

class RemoteChannel final : public Channel, Tenant {
 public:
  using Ends = std::pair<Port<ArrivalPtr, void>, Port<void, ArrivalPtr>>;

  RemoteChannel(const Connection& connection, std::string channel_name, std::size_t capacity, Ends ends)
      : Channel(std::move(channel_name), std::move(ends.second)),
        home_(ConnectionCore::of(connection)),
        connection_(connection),
        subject_(broadcast_subject(interpreter->name)),
        capacity_(capacity),
        feeder_(std::move(ends.first)),
        subscription_(home_.wire->subscribe({.subject = subject_, .ignored_sender = identity_, .gapless = true})) {
    // Nothing here throws, so the destructor will undo it.
    subscription_->on_message = [this](Message message) { hear(message); };
    home_.tenants.push_back(*this);
  }
  ~RemoteChannel() override { close(); }

  bool post(std::string payload) override {
    if (is_closed() || !home_.wire->is_up()) return false;
    Wire& wire = *home_.wire;
    if (payload.size() > wire.max_payload()) {
      throw Error(errc::too_large, interpreter->about() + "the message " + wire.excess(payload.size()));
    }
    if (wire.send({subject_, identity_, std::move(payload)})) return true;
    throw Error(rondo::errc::queue_full, interpreter->about() + Wire::full_buffer);
  }

  void close() noexcept override { on_end(nullptr); }
  [[nodiscard]] bool is_closed() const noexcept override { return !connection_; }

 private:
  void on_loss(const std::exception_ptr& cause) noexcept override {
    feed_failure(errc::disconnected, [&] { return "messages may have been missed (" + describe(cause) + ")"; });
  }

  void on_closing(std::chrono::milliseconds /*grace*/) noexcept override { close(); }

  void on_end(const std::exception_ptr& lack_of_memory) noexcept override {
    if (is_closed()) return;
    end_stream(lack_of_memory);
    Tenant::unlink();
    connection_.reset();
  }

  void hear(Message& message) noexcept {
    if (!message.dropped) return feed([&] { return std::make_shared<const ChargedArrival>(message); });
    feed_failure(rondo::errc::queue_full,
                 "it fell max_buffered_bytes behind and hears no more; read faster, or raise that limit");
    close();
  }

  void feed_failure(std::error_code code, LazyText text) noexcept {
    feed([&] { return std::make_shared<const Arrival>(Arrival{{}, failure(code, std::move(text))}); });
  }

  // What cannot go into the port ends the stream, so that it has no gap.
  template <class F>
  void feed(F make_arrival) noexcept {
    try {
      if (feeder_.try_post(make_arrival())) return;
      end_stream(failure(rondo::errc::queue_full, [this] {
        return "it fell " + std::to_string(capacity_) +
               " messages behind and hears no more; read faster, or raise its capacity";
      }));
    } catch (...) {
      end_stream(std::current_exception());
    }
  }

  // The first end counts.
  void end_stream(std::exception_ptr cause) noexcept {
    feeder_.close(std::move(cause));
    home_.wire->unsubscribe(subscription_);
  }

  [[nodiscard]] std::exception_ptr failure(std::error_code code, LazyText text) const noexcept {
    return make_failure(code, [&] { return interpreter->about() + text.text(); });
  }

  ConnectionCore& home_;  // `connection_` keeps it alive while the channel is open
  std::optional<Connection> connection_;
  const std::string subject_;
  // The reply subject of what this channel posts, by which it knows its own messages when the server sends them back.
  const std::string identity_ = unique_subject();
  const std::size_t capacity_;
  const Port<ArrivalPtr, void> feeder_;
  std::shared_ptr<Subscription> subscription_;
};

}  // namespace

std::shared_ptr<Channel> Channel::open(const Connection& connection, std::string name, BroadcastOptions options,
                                       Site site) {
  ConnectionCore::open_for(connection, "nats::BroadcastChannel");
  auto [feeder, reader] = make_ends<ArrivalPtr, void>(options.capacity);
  reader->bind("nats::BroadcastChannel", site);
  RemoteChannel::Ends ends(std::move(feeder), std::move(reader));
  return share<&just_drop<RemoteChannel>>(
      make_ref<RemoteChannel>(connection, std::move(name), options.capacity, std::move(ends)), current_loop_id);
}

Channel::Channel(std::string name, Port<void, ArrivalPtr> port)
    : interpreter(std::make_shared<Interpreter>(Interpreter{std::move(name), {}})), reader(std::move(port)) {}

std::string Interpreter::about() const { return "nats: channel '" + name + "': "; }

void Interpreter::report(const std::exception_ptr& failure) const {
  if (error_listeners.emit(failure)) return;
  if (error_code_of(failure) == rondo::errc::queue_full || is_bad_alloc(failure)) std::rethrow_exception(failure);
  report_to_stderr(failure);
}

}  // namespace rondo::nats::detail
