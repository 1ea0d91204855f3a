// The half of a port that knows the types of its messages.
#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <rondo/detail/linkage.hpp>
#include <rondo/detail/port_core.hpp>
#include <rondo/promise.hpp>
#include <rondo/sendable.hpp>
#include <rondo/timers.hpp>
#include <utility>

namespace rondo::detail {

template <class Send, class Receive>
class PortEnd final : public PortCore {
 public:
  using Received = Receive;

  PortEnd(Ref<ChannelCore> channel, bool is_left, ChannelQueue<Send>& outbox, ChannelQueue<Receive>& inbox) noexcept
      : PortCore(std::move(channel), is_left), outbox_(outbox), inbox_(inbox) {}
  ~PortEnd() override { stop_reading(); }

  template <class Message>
  RONDO_ALWAYS_INLINE bool post(Message&& message) {
    if (is_closed()) return false;
    if (!senders_.empty()) [[unlikely]] {
      flush_senders();
    }
    if (!outbox_.holds_fewer_than(most_queued_messages) && !has_room()) [[unlikely]] {
      throw_over_limit();
    }
    push(std::forward<Message>(message));
    return true;
  }

  template <class Message>
  bool try_post(Message&& message) {
    if (is_closed() || !senders_.empty() || !has_room()) return false;
    push(std::forward<Message>(message));
    return true;
  }

  Promise<void> send(Send&& message, const std::stop_token& token, Site site) {
    LoopCore& loop = require_loop("Port::send");
    if (token.stop_requested()) return rejected(cancellation_of("Port::send"));
    // A sender that never has to wait still lets the rest of the loop run.
    if (try_post(std::move(message))) return loop.slice.allows_step() ? resolved() : yield({}, site);
    if (is_closed()) return rejected(send_refused());
    require_free_to_leave(message);  // NOLINT(bugprone-use-after-move): a refused message is untouched
    return add_sender(std::make_unique<Sender>(*this, std::move(message)), token, site);
  }

  Promise<std::optional<Receive>> receive(const std::stop_token& token, Site site) {
    using Next = std::optional<Receive>;
    start_receiving(site);
    if (token.stop_requested()) return rejected<Next>(cancellation_of("Port::receive"));
    if (receivers_.empty() && has_message() && current_loop->slice.allows_step()) {
      return settled_promise<Next>("Port::receive", [this](State<Next>& state) {
        state.fulfil(take());
        inbox_.room_bell().ring();
      });
    }
    return add_receiver(std::make_unique<Receiver>(*this), token, site);
  }

  template <class F>
  void on_message(F&& function, Site site) {
    store_with_context(as_storable<Receive>(std::forward<F>(function)), [this, site]<class Kept>(Kept&& kept) {
      set_listener(std::make_unique<Listener<std::decay_t<Kept>>>(*this, std::forward<Kept>(kept), site), site);
    });
  }

  // Whatever the capacity.
  template <class Message>
  RONDO_ALWAYS_INLINE void push(Message&& message) {
    require_free_to_leave(message);
    trace_sent(message_id(&outbox_, outbox_.pushed()));
    outbox_.push(std::forward<Message>(message));
    outbox_.data_bell().ring();
    // The reader may have closed meanwhile, and a port inside the message must not stay open.
    if constexpr (!std::is_trivially_destructible_v<Send>) outbox_.sweep_if_abandoned();
  }

  // Requires a message, or the end of the stream.
  void hand_next(auto resolve, auto reject) {
    if (!is_exhausted()) {
      resolve(std::optional<Receive>(take()));
      inbox_.room_bell().ring();
    } else if (std::exception_ptr failure = receive_failure()) {
      reject(std::move(failure));
    } else {
      resolve(std::optional<Receive>());
    }
  }

 private:
  struct Sender final : WaiterFor<void, PortWaiter> {
    Sender(PortEnd& from, Send&& held) : port(from), message(std::move(held)) {}
    void serve() override {
      port.push(std::move(message));
      resolver.resolve();
    }

    PortEnd& port;
    Send message;
  };

  struct Receiver final : WaiterFor<std::optional<Receive>, PortWaiter> {
    explicit Receiver(PortEnd& from) : port(from) {}
    void serve() override {
      port.hand_next([this](std::optional<Receive>&& next) { this->resolver.resolve(std::move(next)); },
                     [this](std::exception_ptr failure) { this->reject(std::move(failure)); });
    }

    PortEnd& port;
  };

  template <class F>
  struct Listener final : PortListener {
    template <class From>
    Listener(PortEnd& from, From&& callback, Site where)
        : port(from), function(std::forward<From>(callback)), site(where) {}

    // Only what is there at the start: a listener that feeds its own port gets the rest in the next turn.
    void deliver(LoopCore& loop) noexcept override {
      const std::size_t batch = port.inbox_.readable();
      let_work_gather(batch);
      for (std::size_t left = batch; left != 0 && loop.slice.allows_step(); --left) {
        loop.dispatch(site, [this] { hand_over(); });
        if constexpr (ReturnsPromise<F, Receive>) {
          if (port.paused_) break;
        }
      }
      port.inbox_.room_bell().ring();
    }

    void hand_over() {
      if constexpr (ReturnsPromise<F, Receive>) {
        const auto handling = function(port.take());
        port.pause_until(PromiseAccess::state(handling, "a message listener's promise"));
      } else {
        function(port.take());
      }
    }

    PortEnd& port;
    [[no_unique_address]] F function;
    Site site;
  };

  // The message leaves the queue even if moving it throws, so that it fails once and not for ever.
  RONDO_ALWAYS_INLINE Receive take() {
    struct Pop {
      ChannelQueue<Receive>& queue;
      ~Pop() { queue.pop_front(); }
    };
    Receive& message = inbox_.front();
    trace_received(message_id(&inbox_, inbox_.popped()));
    const Pop pop{inbox_};
    return std::move(message);
  }

  std::size_t backlog() noexcept override { return inbox_.unread(); }
  bool has_message() noexcept override { return !exhausted_ && inbox_.readable() != 0; }
  bool has_room() noexcept override { return outbox_.holds_fewer_than(channel_->capacity); }
  void discard_messages(bool peer_may_post) noexcept override {
    peer_may_post && !std::is_trivially_destructible_v<Receive> ? inbox_.abandon() : inbox_.clear();
  }
  Bells bells() noexcept override {
    return {.message_for_us = inbox_.data_bell(),
            .room_for_us = outbox_.room_bell(),
            .message_for_peer = outbox_.data_bell(),
            .room_for_peer = inbox_.room_bell()};
  }

  ChannelQueue<Send>& outbox_;
  ChannelQueue<Receive>& inbox_;
};

}  // namespace rondo::detail
