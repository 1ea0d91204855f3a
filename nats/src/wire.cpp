#include "wire.hpp"

#include <algorithm>
#include <rondo/detail/launch.hpp>

#include "failures.hpp"
#include "libnats_options.hpp"

namespace rondo::nats::detail {

void Wire::start() {
  thread_ = start_thread("nats", [this] { run(); });
}

void Wire::finish(std::exception_ptr failure) noexcept {
  const std::lock_guard lock(mutex_);
  if (!failure_) failure_ = std::move(failure);
  has_failed_.store(failure_ != nullptr);
  finishing_ = true;
  changed_.notify_one();
}

bool Wire::add_letter(Letter letter, std::size_t buffers) {
  if (waiting_bytes_.load() / buffers >= options.max_buffered_bytes) return false;
  Parcel parcel{std::move(letter), losses_.load()};
  const std::size_t cost = parcel.cost();
  add(std::move(parcel));
  waiting_bytes_.fetch_add(cost);  // last, since add() may throw; only this thread reads it
  return true;
}

void Wire::add(Order order) {
  {
    const std::lock_guard lock(mutex_);
    if (finishing_ || closed_) return;
    orders_.push_back(std::move(order));
    if (orders_.size() != 1) return;
  }
  changed_.notify_one();
}

template <class F>
void Wire::add_or_fail(F task) noexcept {
  or_fail([&] { add(std::move(task)); });
}

void Wire::flush() noexcept {
  add_or_fail([this, losses = losses_.load()] {
    const natsStatus status = await_echo(losses);
    tell(Event::flushed, status == NATS_OK ? nullptr : failure_from(status, "nats::Connection::flush failed"));
  });
}

// libnats tells of a loss a little after it, and a flush that begins in between waits for its whole timeout. So the
// first waits are short.
natsStatus Wire::await_echo(std::uint64_t losses) {
  natsStatus status = NATS_TIMEOUT;
  for (std::int64_t left = options.silence_limit.count(), wait = 250; status == NATS_TIMEOUT && left > 0; wait *= 2) {
    if (!is_up() || losses != losses_.load()) return NATS_CONNECTION_DISCONNECTED;
    status = natsConnection_FlushTimeout(connection_, std::min(wait, left));
    left -= wait;
  }
  return losses == losses_.load() ? status : NATS_CONNECTION_DISCONNECTED;
}

std::shared_ptr<Subscription> Wire::subscribe(Subscription::Interest interest) {
  auto subscription =
      std::make_shared<Subscription>(shared_from_this(), std::move(interest), options.max_buffered_bytes);
  add([this, subscription] {
    subscriptions_.insert(subscription);
    subscription->start(connection_);
  });
  return subscription;
}

void Wire::drain(std::shared_ptr<Subscription> subscription) noexcept {
  add_or_fail([this, subscription = std::move(subscription)] {
    is_up() ? subscription->drain(options.silence_limit.count()) : subscription->stop();
  });
}

void Wire::unsubscribe(std::shared_ptr<Subscription>& subscription) noexcept {
  if (!subscription) return;
  subscription->on_message.reset();
  subscription->on_drained.reset();
  add_or_fail([this, ended = std::move(subscription)] {
    ended->stop();
    subscriptions_.erase(ended);
  });
}

// It fits inside a Task, so making one needs no memory.
auto Wire::news_of(Event event, std::exception_ptr failure) noexcept {
  return [self = shared_from_this(), event, failure = std::move(failure)] {
    if (self->on_event) self->on_event(event, failure);
  };
}

void Wire::tell(Event event, std::exception_ptr failure) noexcept {
  if (!has_failed()) or_fail([&] { loop_.post(news_of(event, std::move(failure))); });
}

void Wire::tell_of_end(const std::exception_ptr& failure) noexcept {
  const auto news = [&] {
    const std::lock_guard lock(mutex_);
    return news_of(Event::ended, failure ? failure : failure_);
  };
  // The second way may overtake earlier events, which the lack of memory then stands in for.
  if (!or_fail([&] { loop_.post(news()); })) post_surely(loop_, news());
}

void Wire::run() noexcept {
  std::exception_ptr failure;
  try {
    connect();
  } catch (...) {
    failure = std::current_exception();
  }
  if (!failure) {
    tell(Event::connected);
    or_fail([this] {
      for (std::vector<Order> orders; take_orders(orders); orders.clear()) carry_out(orders);
    });
    failure = disconnect();
  }
  nats_ReleaseThreadMemory();
  tell_of_end(failure);
}

void Wire::connect() {
  const LibnatsOptions chosen = to_libnats(options, login_);
  set_callbacks(chosen.get());
  check_connecting(connect_and_log_in(&connection_, chosen.get()));
  max_payload_.store(natsConnection_GetMaxPayload(connection_));
}

void Wire::set_callbacks(natsOptions* target) {
  const natsConnectionHandler lost = [](natsConnection*, void* closure) noexcept {
    auto& wire = *static_cast<Wire*>(closure);
    wire.is_up_.store(false);
    wire.losses_.fetch_add(1);
    if (const std::lock_guard lock(wire.mutex_); wire.finishing_) return;
    wire.tell(Event::lost, make_failure(errc::disconnected, "nats: the connection to the server was lost"));
  };
  const natsConnectionHandler back = [](natsConnection* connection, void* closure) noexcept {
    auto& wire = *static_cast<Wire*>(closure);
    wire.max_payload_.store(natsConnection_GetMaxPayload(connection));
    wire.is_up_.store(true);
    wire.tell(Event::reconnected);
  };
  const natsErrHandler trouble = [](natsConnection*, natsSubscription*, natsStatus status, void* closure) noexcept {
    const char* what = status == NATS_SLOW_CONSUMER ? "nats: messages came too fast, and some were dropped"
                                                    : "nats: the server refused a subject or the credentials";
    static_cast<Wire*>(closure)->tell(Event::troubled, failure_from(status, what));
  };
  const natsConnectionHandler closed = [](natsConnection*, void* closure) noexcept {
    auto& wire = *static_cast<Wire*>(closure);
    wire.is_up_.store(false);
    const std::lock_guard lock(wire.mutex_);
    wire.closed_ = true;
    wire.changed_.notify_one();
  };
  check_connecting(natsOptions_SetDisconnectedCB(target, lost, this));
  check_connecting(natsOptions_SetReconnectedCB(target, back, this));
  check_connecting(natsOptions_SetErrorHandler(target, trouble, this));
  check_connecting(natsOptions_SetClosedCB(target, closed, this));
}

bool Wire::take_orders(std::vector<Order>& orders) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this] { return !orders_.empty() || finishing_ || closed_; });
  // Waking this thread often takes the core from the loop at its first message. This lets it add the rest of its batch.
  lock.unlock();
  std::this_thread::yield();
  lock.lock();
  orders.swap(orders_);
  return !orders.empty();
}

void Wire::carry_out(std::vector<Order>& orders) {
  bool published = false;
  for (Order& order : orders) {
    if (const auto* parcel = std::get_if<Parcel>(&order)) {
      published |= publish(*parcel);
    } else {
      std::get<Task>(order)();
    }
  }
  // libnats would hold these messages back for a millisecond, and a flush is the only call that writes them out now
  // and together. While it waits for the server's echo, the next batch gathers.
  if (published) natsConnection_FlushTimeout(connection_, 1);
}

bool Wire::publish(const Parcel& parcel) {
  waiting_bytes_.fetch_sub(parcel.cost());
  if (!is_up() || parcel.losses != losses_.load()) return false;
  const auto& [subject, reply_to, payload] = parcel.letter;
  const int size = static_cast<int>(payload.size());
  // Its size has been checked, so it fails only along with the connection, and the loop hears of that.
  return NATS_OK == (reply_to.empty() ? natsConnection_Publish(connection_, subject.c_str(), payload.data(), size)
                                      : natsConnection_PublishRequest(connection_, subject.c_str(), reply_to.c_str(),
                                                                      payload.data(), size));
}

std::exception_ptr Wire::disconnect() noexcept {
  std::exception_ptr failure;
  if (natsConnection_IsClosed(connection_)) {
    const char* text = nullptr;
    failure = failure_from(natsConnection_GetLastError(connection_, &text),
                           "nats: the server closed the connection for good");
  } else {
    // Closing a socket with unread input resets it, and the server may then lose what it has not read.
    await_echo(losses_.load());
  }
  for (const auto& subscription : subscriptions_) subscription->stop();
  subscriptions_.clear();
  natsConnection_Destroy(connection_);
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this] { return closed_; });
  orders_.clear();  // they may own subscriptions, which own this
  return failure;
}

}  // namespace rondo::nats::detail
