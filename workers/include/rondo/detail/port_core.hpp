// One end of a channel, apart from what depends on the types of its messages.
//
// Invariants:
//  - An end is free, with no owner, until it receives or listens, and may then move between threads. Afterwards it
//    is bound to that loop for good. A send that has to wait binds it only while it waits.
//  - No user code runs while the loop holds a reference to a free end, since that code may send it away.
//  - It is an open resource only while the loop may have something to do for it.
//  - Messages leave in the order of the calls, and waiting receivers are served in the order of theirs.
//  - Each deliver() goes: waiting sends, messages, close listeners, the epilogue.
#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <rondo/detail/channel.hpp>
#include <rondo/detail/source.hpp>
#include <rondo/detail/wait_queue.hpp>
#include <rondo/emitter.hpp>
#include <stop_token>
#include <string_view>

namespace rondo::detail {

// A receive() or send() that is waiting.
struct PortWaiter : Waiter {
  // Hands over one message, or the end of the stream.
  virtual void serve() = 0;
};

struct PortListener : Recycled, Pinned {
  virtual ~PortListener() = default;
  virtual void deliver(LoopCore& loop) noexcept = 0;
};

// A worker's view of its own port.
class PortWorker {
 public:
  // Called once after await_epilogue(), when the listeners have had everything.
  virtual void on_epilogue(LoopCore& loop) noexcept = 0;
  virtual void on_failure_received(const std::exception_ptr& failure) noexcept = 0;
  // The listener's promise has begun to hold the next message back.
  virtual void on_pause() noexcept = 0;

 protected:
  ~PortWorker() = default;
};

// Why a port or a Sender that is being destroyed now is going, if it is a failure.
std::exception_ptr failure_in_progress() noexcept;

class PortCore : public Source {
 public:
  [[nodiscard]] std::string_view kind() const noexcept override { return "port"; }
  [[nodiscard]] bool waits_for_a_loop() const noexcept override { return true; }

  void require_thread(std::string_view operation) const {
    if (owner_ != LoopId::none && owner_ != current_loop_id) [[unlikely]] {
      require_ended_here(operation);
    }
  }
  // Throws unless it may go to another loop.
  void require_free() const;

  // Binds it to the calling loop for good.
  void bind(std::string_view operation, Site site);

  [[nodiscard]] bool is_closed() const noexcept { return channel_->is_closed(); }
  [[nodiscard]] std::size_t capacity() const noexcept { return channel_->capacity; }
  [[nodiscard]] virtual bool has_room() noexcept = 0;
  // It rings when the peer takes a message or closes.
  Doorbell& room_bell() noexcept { return bells().room_for_us; }
  void close(std::exception_ptr failure) noexcept;
  // From now on, the peer hears of a failure if this end is destroyed or its loop ends before close().
  void require_explicit_close() noexcept { requires_explicit_close_ = true; }
  void add_close_listener(Task listener, Site site);
  // What it was closed with: null for a clean end. Requires is_closed().
  std::exception_ptr receive_failure() noexcept;

  static std::exception_ptr send_refused() noexcept;

  // Closes it, unless it has a message listener.
  void let_go() noexcept;

  // For the worker that owns it.
  void set_worker(PortWorker* worker) noexcept { worker_ = worker; }
  void await_epilogue();
  // Whether a receive() may yet come to `failure`.
  [[nodiscard]] bool may_receive(const std::exception_ptr& failure) noexcept;
  [[nodiscard]] bool is_paused() const noexcept { return paused_; }
  // Like let_go(), once the receives and sends that are waiting have settled.
  void let_go_when_idle() noexcept;

 protected:
  PortCore(Ref<ChannelCore> channel, bool is_left) noexcept;

  // The typed half.
  [[nodiscard]] virtual bool has_message() noexcept = 0;
  virtual void discard_messages(bool peer_may_post) noexcept = 0;
  struct Bells {
    Doorbell& message_for_us;
    Doorbell& room_for_us;
    Doorbell& message_for_peer;
    Doorbell& room_for_peer;
  };
  virtual Bells bells() noexcept = 0;

  // True once it is closed and no message is left, and from then on.
  [[nodiscard]] bool is_exhausted() noexcept;
  // Destroys what is unread, and what a post that raced with the close still brings.
  void stop_reading() noexcept;

  void start_receiving(Site site) {
    if (!receives_ || owner_ != current_loop_id) [[unlikely]] {
      begin_receiving(site);
    }
    if (is_open()) activate();  // taking the last message may make the close listeners due
  }
  void set_listener(std::unique_ptr<PortListener> listener, Site site);
  // These give the promise of a call that has to wait.
  template <class Added>
  auto add_receiver(std::unique_ptr<Added> waiter, const std::stop_token& token, Site site) {
    auto promise =
        receivers_.add(std::move(waiter), token, [this](Waiter& stopped) { cancel(stopped, "Port::receive"); });
    review(site);
    return promise;
  }
  template <class Added>
  auto add_sender(std::unique_ptr<Added> waiter, const std::stop_token& token, Site site) {
    auto promise = senders_.add(std::move(waiter), token, [this](Waiter& stopped) { cancel(stopped, "Port::send"); });
    owner_ = current_loop_id;
    review(site);
    return promise;
  }
  // A post() may not overtake the sends that wait, so they go first, whatever the capacity.
  void flush_senders();
  // The next message waits until `promise` has settled.
  void pause_until(PromiseCore& promise);

  [[noreturn]] static void throw_over_limit();

  Ref<ChannelCore> channel_;
  WaitQueue<PortWaiter> receivers_;
  WaitQueue<PortWaiter> senders_;
  bool paused_ = false;
  bool exhausted_ = false;

 private:
  friend class Selection;

  bool is_ready() noexcept override;
  void deliver(LoopCore& loop) noexcept override;
  void arm(Sleeper& sleeper) noexcept override;
  bool owes_callback() noexcept override;
  void on_finish() noexcept override;
  void on_loop_end() noexcept override;
  void on_last_handle() noexcept override;

  void close_implicitly(std::exception_ptr failure) noexcept;
  void require_ended_here(std::string_view operation) const;
  void begin_receiving(Site site);
  void cancel(Waiter& waiter, const char* operation);
  void serve_senders();
  void serve_receivers(LoopCore& loop) noexcept;
  [[nodiscard]] bool close_is_due() noexcept;
  [[nodiscard]] bool epilogue_is_due() const noexcept { return awaits_epilogue_ && !listener_; }
  // Brings the resource in line with what is waiting on it.
  void review(Site site = {});

  ChannelCore::Side& own_side() noexcept { return channel_->sides[is_left_ ? 0 : 1]; }
  ChannelCore::Side& peer_side() noexcept { return channel_->sides[is_left_ ? 1 : 0]; }

  bool is_left_;
  bool bound_for_good_ = false;
  bool receives_ = false;
  bool closed_first_ = false;
  bool awaits_epilogue_ = false;
  bool lets_go_when_idle_ = false;
  bool requires_explicit_close_ = false;
  std::uint64_t last_selected_ = 0;  // higher for a later time
  std::unique_ptr<PortListener> listener_;
  Emitter<> close_listeners_;
  PortWorker* worker_ = nullptr;
};

}  // namespace rondo::detail
