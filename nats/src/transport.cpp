// The loop's side of the transport, and the events that it hears.
#include "transport.hpp"

#include <format>

namespace rondo::nats::detail {

void Transport::start() {
  thread_ = start_thread("nats", [this] { run(); });
}

void Transport::join() noexcept {
  thread_.join();
  inbox->close();   // its tasks own this
  wakeup_.close();  // now, since handles and libnats's callbacks may keep this object for longer
}

void Transport::finish(std::exception_ptr failure) noexcept {
  const std::lock_guard lock(mutex_);
  if (!failure_) failure_ = std::move(failure);
  has_failed_.store(failure_ != nullptr);
  if (!is_finishing_.exchange(true)) wakeup_.signal();
}

std::string Transport::too_large_text(std::size_t size) const {
  return std::format("has {} bytes, and the server's max_payload is {}", size, max_payload());
}

template <class Queue, class Item>
bool Transport::add(Queue& queue, Item item) {
  {
    const std::lock_guard lock(mutex_);
    if (is_finishing_.load()) return false;
    queue.emplace_back(std::move(item));
    if (queue.size() != 1) return true;
  }
  wakeup_.signal();
  return true;
}

template <class Queue>
void Transport::add_message(Queue& queue, QueuedMessage queued) {
  const std::size_t cost = queued.cost();
  if (!add(queue, std::move(queued))) return;
  waiting_bytes_.fetch_add(cost);  // last, since add() may throw; only this thread reads it
  if constexpr (std::is_same_v<Queue, decltype(commands_)>) ++queued_count_;
}

template <class F>
void Transport::add_or_fail(F task) noexcept {
  or_fail([&] { add(commands_, Task(std::move(task))); });
}

bool Transport::send(OutgoingMessage message) {
  if (!has_room(1)) return false;
  add_message(commands_, {std::move(message), known_session_});
  return true;
}

// A request may come before the loop has heard of its session.
void Transport::send_reply(OutgoingMessage message) noexcept {
  or_fail([&] { add_message(commands_, {std::move(message), session_.load()}); });
}

void Transport::send_urgent(OutgoingMessage message) noexcept {
  if (has_room(3)) or_fail([&] { add_message(urgent_, {std::move(message), session_.load()}); });
}

std::uint64_t Transport::flush() noexcept {
  add_or_fail([this, number = ++flush_count_, session = known_session_] {
    if (session != session_.load()) return;
    requested_.flush = number;
    request_ping();
  });
  return flush_count_;
}

std::shared_ptr<Subscription> Transport::subscribe(Subscription::Filter filter) {
  auto subscription = std::make_shared<Subscription>(shared_from_this(), std::move(filter), options.max_buffered_bytes);
  add(commands_, Task([this, subscription] {
        subscriptions_.insert(subscription);
        if (server_.is_open()) subscription->start(server_.get(), session_.load());
      }));
  return subscription;
}

void Transport::drain(std::shared_ptr<Subscription> subscription) noexcept {
  add_or_fail([subscription = std::move(subscription)] { subscription->drain(); });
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
    if (event == Event::connected || event == Event::reconnected) ++self->known_session_;
    if (event == Event::lost) self->lost_session_ = self->known_session_;
    if (self->on_event) self->on_event(event, failure);
  };
}

void Transport::post_event(Event event, std::exception_ptr failure) noexcept {
  if (!has_failed()) or_fail([&] { inbox->post(event_task(event, std::move(failure))); });
}

void Transport::post_flushed(std::uint64_t number) noexcept {
  const auto task = [self = shared_from_this(), number] {
    self->flushed_ = number;
    if (self->on_event) self->on_event(Event::flushed, nullptr);
  };
  if (!has_failed()) or_fail([&] { inbox->post(task); });
}

void Transport::post_end() noexcept {
  const auto task = [&] {
    const std::lock_guard lock(mutex_);
    return event_task(Event::ended, failure_);
  };
  // The second way may overtake earlier events, which the lack of memory then stands in for.
  if (!or_fail([&] { inbox->post(task()); })) post_surely(loop_, task());
}

}  // namespace rondo::nats::detail
