#include "subscription.hpp"

#include <algorithm>
#include <limits>

#include "failures.hpp"
#include "spent_messages.hpp"
#include "subjects.hpp"
#include "transport.hpp"

namespace rondo::nats::detail {
namespace {

constexpr std::size_t most_notices = 65536;

bool has_dropped(natsSubscription* subscription) {
  std::int64_t count = 0;
  return natsSubscription_GetDropped(subscription, &count) == NATS_OK && count != 0;
}

// So that libnats drops nothing that `byte_limit` would have let through.
void widen_queue(natsSubscription* subscription, std::size_t byte_limit) {
  int messages = 0;
  int bytes = 0;
  if (natsSubscription_GetPendingLimits(subscription, &messages, &bytes) != NATS_OK) return;
  // Half, since libnats adds a message to its count, an int, before it compares.
  const int wanted = static_cast<int>(std::min<std::size_t>(byte_limit, std::numeric_limits<int>::max() / 2));
  natsSubscription_SetPendingLimits(subscription, std::max(messages, wanted / static_cast<int>(message_overhead)),
                                    std::max(bytes, wanted));
}

}  // namespace

// For libnats's callbacks in one session, the last of which deletes it.
struct Subscription::Closure {
  std::shared_ptr<Subscription> subscription;
  std::uint64_t session;
  SpentMessages spent;
};

void Subscription::start(natsConnection* connection, std::uint64_t session) {
  if (is_draining_.load()) return;
  const natsMsgHandler deliver = [](natsConnection*, natsSubscription* from, natsMsg* message, void* data) noexcept {
    auto& closure = *static_cast<Closure*>(data);
    Subscription& self = *closure.subscription;
    if (!self.transport_->has_failed()) self.transport_->or_fail([&] { self.receive(from, message, closure.session); });
    closure.spent.add(message);
  };
  const natsOnCompleteCB complete = [](void* data) noexcept {
    const std::unique_ptr<Closure> closure(static_cast<Closure*>(data));
    closure->spent.destroy_all();
    if (closure->subscription->is_draining_.load()) closure->subscription->post_drained();
  };
  auto closure = std::make_unique<Closure>(shared_from_this(), session);
  const char* subject = filter_.subject.c_str();
  const natsStatus status =
      filter_.group != nullptr
          ? natsConnection_QueueSubscribe(&handle_, connection, subject, filter_.group, deliver, closure.get())
          : natsConnection_Subscribe(&handle_, connection, subject, deliver, closure.get());
  if (status != NATS_OK) std::rethrow_exception(failure_from(status, "nats: cannot subscribe"));
  // This fails only on a closed connection, and no other thread closes it.
  natsSubscription_SetOnCompleteCB(handle_, complete, closure.release());
  widen_queue(handle_, byte_limit_);
}

void Subscription::drain() noexcept {
  is_draining_.store(true);
  if (handle_ != nullptr && natsSubscription_DrainTimeout(handle_, no_timeout.count()) == NATS_OK) return;
  stop();
  post_drained();
}

void Subscription::stop() noexcept { natsSubscription_Destroy(std::exchange(handle_, nullptr)); }

void Subscription::receive(natsSubscription* from, natsMsg* message, std::uint64_t session) {
  const char* reply = natsMsg_GetReply(message);
  std::string reply_to = reply != nullptr ? reply : "";
  const bool follows_gap = filter_.gapless && has_dropped(from);  // checked for its own messages too
  if (!follows_gap && !reply_to.empty() && reply_to == filter_.ignored_sender) return;
  const bool dropped = follows_gap || bytes_.load() >= byte_limit_;
  if (dropped && notices_.load() >= most_notices) return;

  const std::size_t size = dropped ? 0 : natsMsg_GetDataLength(message);
  const std::size_t cost = dropped ? 1 : size + reply_to.size() + message_overhead;
  Message received{.number = NumberedSubjects::number_in(natsMsg_GetSubject(message)),
                   .reply_to = std::move(reply_to),
                   .payload = size != 0 ? std::string(natsMsg_GetData(message), size) : std::string(),
                   .no_responder = natsMsg_IsNoResponders(message),
                   .dropped = dropped,
                   .arrival = std::chrono::steady_clock::now(),
                   .reservation = Reservation(shared_from_this(), dropped ? notices_ : bytes_, cost)};
  transport_->inbox->post([self = shared_from_this(), received = std::move(received), session]() mutable {
    if (self->filter_.gapless && self->transport_->has_heard_of_loss(session)) return;
    if (self->on_message) self->transport_->or_fail([&] { self->on_message(std::move(received)); });
  });
}

void Subscription::post_drained() noexcept {
  transport_->or_fail([&] {
    transport_->inbox->post([self = shared_from_this()] {
      if (self->on_drained) self->on_drained();
    });
  });
}

}  // namespace rondo::nats::detail
