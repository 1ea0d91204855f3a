// A connection's queue of commands, and the thread that executes them, polls the socket and reconnects.
//
// Any call into libnats may block, so a loop only appends to the queue.
//
//  - A session is one connection to one server. A message is sent in the session in which it was queued or not at all:
//    its call has failed with that session, and must not run later.
//  - Subscriptions outlast sessions.
//  - Commands are executed in order, as the send window allows. Only urgent messages overtake.
//  - `mutex_` guards the fields below it, and is never held during a call to libnats.
//  - The loop hears messages and events in one order: see Inbox.
//  - Event::ended is the last thing that the thread posts.
//  - A step that lacks memory and has nobody to tell ends the connection, which needs none: see or_fail().
//    From then on the loop hears no message and no event but the end, so that nothing follows a gap.
#pragma once

#include <nats/nats.h>

#include <chrono>
#include <cstdint>
#include <memory>
#include <mutex>
#include <rondo/detail/thread.hpp>
#include <rondo/loop_handle.hpp>
#include <rondo/nats/options.hpp>
#include <string>
#include <unordered_set>
#include <variant>
#include <vector>

#include "credentials.hpp"
#include "inbox.hpp"
#include "send_window.hpp"
#include "server_connection.hpp"
#include "server_list.hpp"
#include "subscription.hpp"

namespace rondo::nats::detail {

struct OutgoingMessage {
  std::string subject;
  std::string reply_to;
  std::string payload;
  time_point expiry = time_point::max();  // on the steady clock; it is not sent after this
};

class Transport : public std::enable_shared_from_this<Transport> {
 public:
  // `lost` and `error` come with a failure. `ended` does if it went wrong.
  enum class Event : std::uint8_t { connected, lost, reconnected, error, flushed, ended };

  explicit Transport(Options chosen) : options(std::move(chosen)) {}

  const Options options;
  const std::shared_ptr<Inbox> inbox = std::make_shared<Inbox>();

  // Any thread. Executes the commands given so far, then closes. Event::ended comes with `failure`.
  void finish(std::exception_ptr failure = nullptr) noexcept;
  // Any thread. If `step` throws, it finishes with that failure and gives false.
  template <class F>
  bool or_fail(F&& step) noexcept {
    try {
      std::forward<F>(step)();
      return true;
    } catch (...) {
      finish(std::current_exception());
      return false;
    }
  }
  [[nodiscard]] bool has_failed() const noexcept { return has_failed_.load(); }

  // The rest is for the loop's thread.

  // It owns nothing, since any thread may destroy it.
  Callback<void(Event, const std::exception_ptr&)> on_event;

  void start();
  // After finish().
  void join() noexcept;

  // False from the moment of a loss until the loop has heard of the reconnection.
  [[nodiscard]] bool is_up() const noexcept { return known_session_ != 0 && known_session_ == session_.load(); }
  [[nodiscard]] bool has_heard_of_loss(std::uint64_t session) const noexcept { return session <= lost_session_; }
  [[nodiscard]] std::size_t max_payload() const noexcept { return max_payload_.load(); }

  // For the texts of errors.
  static constexpr const char* full_buffer_text =
      "the server does not take messages as fast as they are sent; shed load, or raise max_buffered_bytes";
  [[nodiscard]] std::string too_large_text(std::size_t size) const;

  // False if max_buffered_bytes are waiting.
  [[nodiscard]] bool send(OutgoingMessage message);
  // Replies may fill the buffer twice over.
  [[nodiscard]] bool has_room_for_reply() const noexcept { return has_room(2); }
  void send_reply(OutgoingMessage message) noexcept;
  // For heartbeats, refusals and requests to stop, which overtake the queue and may fill the buffer a third time.
  void send_urgent(OutgoingMessage message) noexcept;

  // How many messages have entered the queue and left it, apart from the urgent ones.
  [[nodiscard]] std::uint64_t queued_count() const noexcept { return queued_count_; }
  [[nodiscard]] std::uint64_t dequeued_count() const noexcept { return dequeued_count_.load(); }
  [[nodiscard]] bool has_backlog(std::size_t more_bytes) const noexcept {
    return waiting_bytes_.load() + more_bytes >= SendWindow::smallest;
  }

  // Gives a number. Once the server has all that was queued before, and the loop has heard what arrived until then,
  // flushed() reaches it and Event::flushed follows, unless the session ends first.
  std::uint64_t flush() noexcept;
  [[nodiscard]] std::uint64_t flushed() const noexcept { return flushed_; }

  std::shared_ptr<Subscription> subscribe(Subscription::Filter filter);
  // Ends it after the messages that the server has already sent.
  void drain(std::shared_ptr<Subscription> subscription) noexcept;
  // Its callbacks are not called again. Harmless for an empty pointer, which it leaves.
  void unsubscribe(std::shared_ptr<Subscription>& subscription) noexcept;

 private:
  struct QueuedMessage {
    OutgoingMessage message;
    std::uint64_t session;
    [[nodiscard]] std::size_t cost() const noexcept {
      return message.subject.size() + message.payload.size() + message_overhead;
    }
  };
  using Command = std::variant<QueuedMessage, Task>;

  [[nodiscard]] bool has_room(std::size_t buffers) const noexcept {
    return waiting_bytes_.load() / buffers < options.max_buffered_bytes;
  }

  // transport.cpp
  template <class Queue>
  void add_message(Queue& queue, QueuedMessage queued);
  template <class Queue, class Item>
  bool add(Queue& queue, Item item);
  template <class F>
  void add_or_fail(F task) noexcept;
  auto event_task(Event event, std::exception_ptr failure) noexcept;
  void post_event(Event event, std::exception_ptr failure = nullptr) noexcept;
  void post_flushed(std::uint64_t number) noexcept;
  void post_end() noexcept;

  // transport_thread.cpp
  void run() noexcept;
  void connect(ServerList& servers);
  void reconnect(ServerList& servers);
  void pause(std::chrono::milliseconds length);
  std::exception_ptr open_session(ServerList& servers, KnownServer& server);
  void close_session() noexcept;
  bool serve_session();
  void execute_commands();
  bool take_commands();
  std::size_t publish(QueuedMessage queued);
  void request_ping() noexcept;
  void await_pong();
  void poll_server();

  const LoopHandle loop_ = this_loop();
  Wakeup wakeup_;
  Thread thread_;
  Atomic<bool> has_failed_{false};
  Atomic<bool> is_finishing_{false};  // set under `mutex_`, so no command is added after it
  Atomic<std::size_t> max_payload_{0};
  Atomic<std::size_t> waiting_bytes_{0};
  Atomic<std::uint64_t> session_{0};  // counted from 1; 0 between sessions
  Atomic<std::uint64_t> dequeued_count_{0};

  // The loop's thread alone.
  std::uint64_t known_session_ = 0;
  std::uint64_t lost_session_ = 0;
  std::uint64_t queued_count_ = 0;
  std::uint64_t flush_count_ = 0;
  std::uint64_t flushed_ = 0;

  // The transport's thread alone.
  Login login_{options.credentials_file};
  ServerConnection server_{options.silence_limit, wakeup_,
                           [this](std::exception_ptr failure) { post_event(Event::error, std::move(failure)); }};
  std::unordered_set<std::shared_ptr<Subscription>> subscriptions_;
  std::vector<Command> batch_;
  std::size_t next_in_batch_ = 0;
  std::uint64_t session_count_ = 0;
  SendWindow window_{options.silence_limit / 4};
  Checkpoint requested_;
  std::uint64_t confirmed_ = 0;  // the number of a checkpoint
  std::uint64_t confirmed_flush_ = 0;
  bool has_executed_all_ = false;  // and no more will come

  std::mutex mutex_;
  std::vector<Command> commands_;
  std::vector<QueuedMessage> urgent_;
  std::exception_ptr failure_;  // the first that finish() was given
};

}  // namespace rondo::nats::detail
