// A libnats connection, and the thread that makes every call on it.
//
// Any such call may block: each takes the connection's mutex, which libnats holds while it writes to a full socket and
// throughout an attempt to reconnect. So a loop only appends to a list of commands, which the thread carries out in
// order.
//
//  - `mutex_` guards the fields below it, and is never held during a call to libnats.
//  - The thread ends only after libnats's last callback for the connection. Event::ended is the last thing it posts.
//  - Messages that wait when the connection is lost are discarded: their calls have failed, and must not run later.
//  - A step that lacks memory and has nobody to tell ends the connection, which needs none: see or_fail().
//    From then on the loop hears no message and no event but the end, so that nothing follows a gap.
#pragma once

#include <nats/nats.h>

#include <condition_variable>
#include <cstdint>
#include <memory>
#include <mutex>
#include <rondo/loop_handle.hpp>
#include <rondo/nats/options.hpp>
#include <string>
#include <thread>
#include <unordered_set>
#include <variant>
#include <vector>

#include "credentials.hpp"
#include "subscription.hpp"

namespace rondo::nats::detail {

struct OutgoingMessage {
  std::string subject;
  std::string reply_to;
  std::string payload;
};

class Transport : public std::enable_shared_from_this<Transport> {
 public:
  // `lost` and `error` come with a failure. `flushed` and `ended` do if they went wrong.
  enum class Event : std::uint8_t { connected, lost, reconnected, error, flushed, ended };

  explicit Transport(Options chosen) : options(std::move(chosen)) {}

  const Options options;

  // Any thread. Carries out the commands given so far, then closes. Event::ended comes with `failure`.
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
  void join() noexcept { thread_.join(); }

  [[nodiscard]] bool is_up() const noexcept { return is_up_.load(); }
  [[nodiscard]] std::size_t max_payload() const noexcept { return max_payload_.load(); }

  // For the texts of errors.
  static constexpr const char* full_buffer_text =
      "the server does not take messages as fast as they are sent; shed load, or raise max_buffered_bytes";
  [[nodiscard]] std::string too_large_text(std::size_t size) const {
    return "has " + std::to_string(size) + " bytes, and the server's max_payload is " + std::to_string(max_payload());
  }

  // False if max_buffered_bytes are waiting.
  [[nodiscard]] bool send(OutgoingMessage message) { return add_message(std::move(message), 1); }
  // For replies and heartbeats, which may fill the buffer twice over. Beyond that they are lost, and the caller gets
  // responder_lost.
  void answer(OutgoingMessage message) noexcept {
    or_fail([&] { add_message(std::move(message), 2); });
  }

  // Each is answered by one Event::flushed, in order, unless the transport has ended.
  void flush() noexcept;

  std::shared_ptr<Subscription> subscribe(Subscription::Filter filter);
  // Ends it after the messages that the server has already sent.
  void drain(std::shared_ptr<Subscription> subscription) noexcept;
  // Its callbacks are not called again. Harmless for an empty pointer, which it leaves.
  void unsubscribe(std::shared_ptr<Subscription>& subscription) noexcept;

 private:
  struct QueuedMessage {
    OutgoingMessage message;
    std::uint64_t losses;  // of the connection, when it was given
    [[nodiscard]] std::size_t cost() const noexcept {
      return message.subject.size() + message.payload.size() + message_overhead;
    }
  };
  using Command = std::variant<QueuedMessage, Task>;

  bool add_message(OutgoingMessage message, std::size_t buffers);
  void add(Command command);
  template <class F>
  void add_or_fail(F task) noexcept;
  auto event_task(Event event, std::exception_ptr failure) noexcept;
  void post_event(Event event, std::exception_ptr failure = nullptr) noexcept;
  void post_end(const std::exception_ptr& failure) noexcept;

  void run() noexcept;
  void connect();
  void set_callbacks(natsOptions* target);
  bool take_commands(std::vector<Command>& commands);
  void execute(std::vector<Command>& commands);
  bool publish(const QueuedMessage& queued);
  natsStatus await_pong(std::uint64_t losses);
  std::exception_ptr disconnect() noexcept;

  const LoopHandle loop_ = this_loop();
  Login login_{options.credentials_file};
  std::thread thread_;
  Atomic<bool> is_up_{true};
  Atomic<bool> has_failed_{false};
  Atomic<std::size_t> max_payload_{0};
  Atomic<std::size_t> waiting_bytes_{0};
  Atomic<std::uint64_t> losses_{0};

  // The transport's thread alone.
  natsConnection* connection_ = nullptr;
  std::unordered_set<std::shared_ptr<Subscription>> subscriptions_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<Command> commands_;
  std::exception_ptr failure_;  // the first that finish() was given
  bool finishing_ = false;
  bool closed_ = false;
};

}  // namespace rondo::nats::detail
