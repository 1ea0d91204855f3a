#include "subscription.hpp"

#include <algorithm>
#include <limits>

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

void Subscription::start(natsConnection* connection) {
  const natsMsgHandler hear = [](natsConnection*, natsSubscription* from, natsMsg* message, void* closure) noexcept {
    auto& self = *static_cast<Subscription*>(closure);
    if (!self.transport_->has_failed()) self.transport_->or_fail([&] { self.receive(from, message); });
    self.spent_.add(message);
  };
  const natsOnCompleteCB complete = [](void* closure) noexcept {
    auto& self = *static_cast<Subscription*>(closure);
    self.spent_.destroy_all();
    announce_end(std::move(self.held_for_libnats_));
  };
  held_for_libnats_ = shared_from_this();
  const char* subject = filter_.subject.c_str();
  const natsStatus status =
      filter_.group != nullptr ? natsConnection_QueueSubscribe(&handle_, connection, subject, filter_.group, hear, this)
                               : natsConnection_Subscribe(&handle_, connection, subject, hear, this);
  // These fail when the connection has just closed for good, which its own callback reports. If that falls between
  // the two calls, nothing tells when receive() has returned, so this object is never freed.
  if (status != NATS_OK) return announce_end(std::move(held_for_libnats_));
  natsSubscription_SetOnCompleteCB(handle_, complete, this);
  widen_queue(handle_, byte_limit_);
}

void Subscription::drain(std::int64_t timeout_ms) noexcept {
  if (handle_ != nullptr && natsSubscription_DrainTimeout(handle_, timeout_ms) != NATS_OK) stop();
}

void Subscription::stop() noexcept { natsSubscription_Destroy(std::exchange(handle_, nullptr)); }

void Subscription::receive(natsSubscription* from, natsMsg* message) {
  const char* reply = natsMsg_GetReply(message);
  std::string reply_to = reply != nullptr ? reply : "";
  const bool follows_gap = filter_.gapless && has_dropped(from);  // even an echo tells of that
  if (!follows_gap && !reply_to.empty() && reply_to == filter_.ignored_sender) return;
  const bool dropped = follows_gap || bytes_.load() >= byte_limit_;
  if (dropped && notices_.load() >= most_notices) return;

  const std::size_t size = dropped ? 0 : natsMsg_GetDataLength(message);
  const std::size_t cost = dropped ? 1 : size + reply_to.size() + message_overhead;
  Message heard{.number = NumberedSubjects::number_in(natsMsg_GetSubject(message)),
                .reply_to = std::move(reply_to),
                .payload = size != 0 ? std::string(natsMsg_GetData(message), size) : std::string(),
                .no_responder = natsMsg_IsNoResponders(message),
                .dropped = dropped,
                .reservation = Reservation(shared_from_this(), dropped ? notices_ : bytes_, cost)};
  loop_.post([self = shared_from_this(), heard = std::move(heard)]() mutable {
    if (self->on_message) self->transport_->or_fail([&] { self->on_message(std::move(heard)); });
  });
}

void Subscription::announce_end(std::shared_ptr<Subscription> self) noexcept {
  self->transport_->or_fail([&] {
    self->loop_.post([self] {
      if (self->on_drained) self->on_drained();
    });
  });
}

}  // namespace rondo::nats::detail
