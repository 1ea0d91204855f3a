#include "transport.hpp"

#include <algorithm>
#include <rondo/detail/launch.hpp>

#include "failures.hpp"
#include "libnats_options.hpp"

namespace rondo::nats::detail {

void Transport::start() {
  thread_ = start_thread("nats", [this] { run(); });
}

void Transport::finish(std::exception_ptr failure) noexcept {
  const std::lock_guard lock(mutex_);
  if (!failure_) failure_ = std::move(failure);
  has_failed_.store(failure_ != nullptr);
  finishing_ = true;
  changed_.notify_one();
}

bool Transport::add_message(OutgoingMessage message, std::size_t buffers) {
  if (waiting_bytes_.load() / buffers >= options.max_buffered_bytes) return false;
  QueuedMessage queued{std::move(message), losses_.load()};
  const std::size_t cost = queued.cost();
  add(std::move(queued));
  waiting_bytes_.fetch_add(cost);  // last, since add() may throw; only this thread reads it
  return true;
}

void Transport::add(Command command) {
  {
    const std::lock_guard lock(mutex_);
    if (finishing_ || closed_) return;
    commands_.push_back(std::move(command));
    if (commands_.size() != 1) return;
  }
  changed_.notify_one();
}

template <class F>
void Transport::add_or_fail(F task) noexcept {
  or_fail([&] { add(std::move(task)); });
}

void Transport::flush() noexcept {
  add_or_fail([this, losses = losses_.load()] {
    const natsStatus status = await_pong(losses);
    post_event(Event::flushed, status == NATS_OK ? nullptr : failure_from(status, "nats::Connection::flush failed"));
  });
}

// libnats tells of a loss a little after it, and a flush that begins in between waits for its whole timeout. So the
// first waits are short.
natsStatus Transport::await_pong(std::uint64_t losses) {
  natsStatus status = NATS_TIMEOUT;
  for (std::int64_t left = options.silence_limit.count(), wait = 250; status == NATS_TIMEOUT && left > 0; wait *= 2) {
    if (!is_up() || losses != losses_.load()) return NATS_CONNECTION_DISCONNECTED;
    status = natsConnection_FlushTimeout(connection_, std::min(wait, left));
    left -= wait;
  }
  return losses == losses_.load() ? status : NATS_CONNECTION_DISCONNECTED;
}

std::shared_ptr<Subscription> Transport::subscribe(Subscription::Filter filter) {
  auto subscription = std::make_shared<Subscription>(shared_from_this(), std::move(filter), options.max_buffered_bytes);
  add([this, subscription] {
    subscriptions_.insert(subscription);
    subscription->start(connection_);
  });
  return subscription;
}

void Transport::drain(std::shared_ptr<Subscription> subscription) noexcept {
  add_or_fail([this, subscription = std::move(subscription)] {
    is_up() ? subscription->drain(options.silence_limit.count()) : subscription->stop();
  });
}

void Transport::unsubscribe(std::shared_ptr<Subscription>& subscription) noexcept {
  if (!subscription) return;
  subscription->on_message.reset();
  subscription->on_drained.reset();
  add_or_fail([this, ended = std::move(subscription)] {
    ended->stop();
    subscriptions_.erase(ended);
  });
}

// It fits inside a Task, so making one needs no memory.
auto Transport::event_task(Event event, std::exception_ptr failure) noexcept {
  return [self = shared_from_this(), event, failure = std::move(failure)] {
    if (self->on_event) self->on_event(event, failure);
  };
}

void Transport::post_event(Event event, std::exception_ptr failure) noexcept {
  if (!has_failed()) or_fail([&] { loop_.post(event_task(event, std::move(failure))); });
}

void Transport::post_end(const std::exception_ptr& failure) noexcept {
  const auto task = [&] {
    const std::lock_guard lock(mutex_);
    return event_task(Event::ended, failure ? failure : failure_);
  };
  // The second way may overtake earlier events, which the lack of memory then stands in for.
  if (!or_fail([&] { loop_.post(task()); })) post_surely(loop_, task());
}

void Transport::run() noexcept {
  std::exception_ptr failure;
  try {
    connect();
  } catch (...) {
    failure = std::current_exception();
  }
  if (!failure) {
    post_event(Event::connected);
    or_fail([this] {
      for (std::vector<Command> commands; take_commands(commands); commands.clear()) execute(commands);
    });
    failure = disconnect();
  }
  nats_ReleaseThreadMemory();
  post_end(failure);
}

void Transport::connect() {
  const LibnatsOptions chosen = to_libnats(options, login_);
  set_callbacks(chosen.get());
  check_connecting(connect_and_log_in(&connection_, chosen.get()));
  max_payload_.store(natsConnection_GetMaxPayload(connection_));
}

void Transport::set_callbacks(natsOptions* target) {
  const natsConnectionHandler lost = [](natsConnection*, void* closure) noexcept {
    auto& transport = *static_cast<Transport*>(closure);
    transport.is_up_.store(false);
    transport.losses_.fetch_add(1);
    if (const std::lock_guard lock(transport.mutex_); transport.finishing_) return;
    transport.post_event(Event::lost, make_failure(errc::disconnected, "nats: the connection to the server was lost"));
  };
  const natsConnectionHandler back = [](natsConnection* connection, void* closure) noexcept {
    auto& transport = *static_cast<Transport*>(closure);
    transport.max_payload_.store(natsConnection_GetMaxPayload(connection));
    transport.is_up_.store(true);
    transport.post_event(Event::reconnected);
  };
  const natsErrHandler trouble = [](natsConnection*, natsSubscription*, natsStatus status, void* closure) noexcept {
    const char* what = status == NATS_SLOW_CONSUMER ? "nats: messages came too fast, and some were dropped"
                                                    : "nats: the server refused a subject or the credentials";
    static_cast<Transport*>(closure)->post_event(Event::error, failure_from(status, what));
  };
  const natsConnectionHandler closed = [](natsConnection*, void* closure) noexcept {
    auto& transport = *static_cast<Transport*>(closure);
    transport.is_up_.store(false);
    const std::lock_guard lock(transport.mutex_);
    transport.closed_ = true;
    transport.changed_.notify_one();
  };
  check_connecting(natsOptions_SetDisconnectedCB(target, lost, this));
  check_connecting(natsOptions_SetReconnectedCB(target, back, this));
  check_connecting(natsOptions_SetErrorHandler(target, trouble, this));
  check_connecting(natsOptions_SetClosedCB(target, closed, this));
}

bool Transport::take_commands(std::vector<Command>& commands) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this] { return !commands_.empty() || finishing_ || closed_; });
  // Waking this thread often takes the core from the loop at its first message. This lets it add the rest of its batch.
  lock.unlock();
  std::this_thread::yield();
  lock.lock();
  commands.swap(commands_);
  return !commands.empty();
}

void Transport::execute(std::vector<Command>& commands) {
  bool published = false;
  for (Command& command : commands) {
    if (const auto* queued = std::get_if<QueuedMessage>(&command)) {
      published |= publish(*queued);
    } else {
      std::get<Task>(command)();
    }
  }
  // libnats would hold these messages back for a millisecond, and a flush is the only call that writes them out now
  // and together. While it waits for the server's echo, the next batch gathers.
  if (published) natsConnection_FlushTimeout(connection_, 1);
}

bool Transport::publish(const QueuedMessage& queued) {
  waiting_bytes_.fetch_sub(queued.cost());
  if (!is_up() || queued.losses != losses_.load()) return false;
  const auto& [subject, reply_to, payload] = queued.message;
  const int size = static_cast<int>(payload.size());
  // Its size has been checked, so it fails only along with the connection, and the loop hears of that.
  return NATS_OK == (reply_to.empty() ? natsConnection_Publish(connection_, subject.c_str(), payload.data(), size)
                                      : natsConnection_PublishRequest(connection_, subject.c_str(), reply_to.c_str(),
                                                                      payload.data(), size));
}

std::exception_ptr Transport::disconnect() noexcept {
  std::exception_ptr failure;
  if (natsConnection_IsClosed(connection_)) {
    const char* text = nullptr;
    failure = failure_from(natsConnection_GetLastError(connection_, &text),
                           "nats: the server closed the connection for good");
  } else {
    // Closing a socket with unread input resets it, and the server may then lose what it has not read.
    await_pong(losses_.load());
  }
  for (const auto& subscription : subscriptions_) subscription->stop();
  subscriptions_.clear();
  natsConnection_Destroy(connection_);
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this] { return closed_; });
  commands_.clear();  // they may own subscriptions, which own this
  return failure;
}

}  // namespace rondo::nats::detail
