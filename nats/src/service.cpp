// The loop's side of a served function.
//
//  - Every request with a reply subject gets one final reply, and heartbeats until then if it asked for them.
//  - A heartbeat's reply subject names the call, and any message on it stops the call's token. A caller that no longer
//    waits sends one; for a caller that is gone, the server's "no responders" is one.
//  - Heartbeats go on while the reply waits for a busy link.
//  - A server's allow_responses permission counts them as replies, and by default allows one. So until a message to
//    its own inbox has shown that the service needs no such permission, a call's first heartbeat is as late as can be.
//  - Without memory to take or answer a request the connection ends, and the callers get responder_lost.
#include <format>
#include <list>
#include <map>
#include <rondo/detail/reactions.hpp>
#include <rondo/nats/service.hpp>

#include "connection_core.hpp"
#include "envelope.hpp"
#include "ticker.hpp"

namespace rondo::nats {
namespace detail {
namespace {

constexpr std::chrono::milliseconds service_tick{50};
// A caller waits for six.
constexpr int heartbeats_that_may_be_skipped = 4;

}  // namespace

class ServiceCore final : public Resource, ConnectionUser {
 public:
  ServiceCore(const Connection& connection, Dispatch dispatch, ServeOptions options)
      : Resource(Nature::wait),
        core_(ConnectionCore::open_for(connection, "nats::serve")),
        connection_(connection),
        transport_(core_.transport),
        dispatch_(std::move(dispatch)),
        options_(options) {
    if (options.max_pending == 0) {
      throw Error(std::errc::invalid_argument, "nats::serve: max_pending must be at least 1");
    }
  }
  // For a start() that threw.
  ~ServiceCore() override { transport_->unsubscribe(stops_); }

  // Apart from the constructor, since the loop takes a reference to it.
  void start(std::string subject, Site site) {
    stops_ = transport_->subscribe({.subject = stop_subjects_.all()});
    stops_->on_message = [this](const Message& message) {
      if (message.number == 0) may_publish_freely_ = true;
      stop(message.number);
    };
    requests_ = transport_->subscribe({.subject = std::move(subject), .group = queue_group});
    requests_->on_message = [this](Message request) { take(request); };
    requests_->on_drained = [this] {
      transport_->unsubscribe(requests_);
      end_if_drained();
    };
    core_.users.push_back(*this);
    core_.add_service();
    open(site);
  }

  [[nodiscard]] std::string_view kind() const noexcept override { return "NATS service"; }
  [[nodiscard]] std::size_t backlog() noexcept override { return calls_.size(); }

  Promise<void> close(std::chrono::milliseconds grace, const std::stop_token& token) {
    if (!is_open()) return resolved();
    on_closing(grace);
    return closing_.wait("nats::Service::close", token);
  }

 private:
  struct Caller {
    std::string reply_to;
    std::chrono::milliseconds heartbeat;
    time_point next_heartbeat;
    time_point latest_first_heartbeat;
  };
  struct ActiveCall {
    Caller caller;
    time_point deadline;
    Reservation reservation;
    std::stop_source stop;
  };
  struct QueuedReply {
    Caller caller;
    std::uint64_t call_number;
    std::uint64_t place;  // in the transport's queue
  };

  // The next server may give other permissions.
  void on_loss(const std::exception_ptr& /*cause*/) noexcept override { has_probed_ = may_publish_freely_ = false; }

  void on_closing(std::chrono::milliseconds grace) noexcept override {
    if (!std::exchange(is_closing_, true) && requests_) transport_->drain(requests_);
    if (grace_.shorten_to(grace)) transport_->or_fail([&] { grace_.when_over([this] { end(); }); });
  }

  void on_end(const std::exception_ptr& /*lack_of_memory*/) noexcept override { end(); }

  void take(Message& request) {
    if (!can_answer(request.reply_to)) return;
    if (request.dropped) return refuse(request.reply_to, Status::overloaded, "the responder holds max_buffered_bytes");
    if (calls_.size() >= options_.max_pending) {
      return refuse(request.reply_to, Status::overloaded,
                    std::format("the responder already has {} calls; add processes, or retry", calls_.size()));
    }
    const std::optional<RequestHead> head = head_of_request(request.payload);
    if (!head) {
      return refuse(request.reply_to, Status::undecodable, "the request is not [timeout, heartbeat, arguments]");
    }

    const std::uint64_t number = ++last_number_;
    const time_point time = request.arrival;
    const time_point deadline = time + head->timeout;
    Caller caller{std::move(request.reply_to), head->heartbeat, time,
                  time + to_delay(head->heartbeat * heartbeats_that_may_be_skipped)};
    ActiveCall call{std::move(caller), deadline, std::move(request.reservation), {}};
    const std::stop_token token = call.stop.get_token();
    calls_.emplace_hint(calls_.end(), number, std::move(call));
    ticker_.start(service_tick, [this] { transport_->or_fail([this] { tick(); }); });
    start_and_react<std::string>(
        [&] { return PromiseAccess::unwrap(dispatch_(token, std::move(request.payload), deadline), "nats::serve"); },
        [self = Ref(*this), number](State<std::string>& reply) {
          self->transport_->or_fail([&] {
            self->finish_call(number, reply.is_fulfilled() ? reply.take() : reply_for_unfinished(reply.error()));
          });
        });
  }

  // What the function throws never comes here, so the code is the pool's own.
  static std::string reply_for_unfinished(const std::exception_ptr& failure) {
    const Status status = error_code_of(failure) == rondo::errc::queue_full ? Status::overloaded : Status::abandoned;
    return encode_reply(status, describe(failure));
  }

  void refuse(const std::string& reply_to, Status status, LazyText text) noexcept {
    transport_->or_fail([&] { transport_->send_urgent({reply_to, {}, encode_reply(status, text.text())}); });
  }

  void finish_call(std::uint64_t number, std::string reply) {
    auto call = calls_.extract(number);
    if (!call) return;
    Caller& caller = call.mapped().caller;
    const bool may_wait = caller.heartbeat.count() != 0 && transport_->has_backlog(reply.size());
    if (reply.size() > transport_->max_payload()) {
      const char* what = status_of_reply(reply) == Status::value ? "the result " : "the text of its exception ";
      refuse(caller.reply_to, Status::too_large, what + transport_->too_large_text(reply.size()));
    } else if (!transport_->has_room_for_reply()) {
      refuse(caller.reply_to, Status::abandoned,
             "the responder dropped the reply, since twice its max_buffered_bytes wait to be sent");
    } else {
      const std::uint64_t place = transport_->queued_count() + 1;
      transport_->send_reply({may_wait ? caller.reply_to : std::move(caller.reply_to), {}, std::move(reply)});
      if (may_wait && transport_->queued_count() == place)
        queued_replies_.emplace_back(std::move(caller), number, place);
    }
    end_if_drained();
  }

  void stop(std::uint64_t number) {
    if (const auto call = calls_.find(number); call != calls_.end()) call->second.stop.request_stop();
  }

  void tick() {
    while (!queued_replies_.empty() && queued_replies_.front().place <= transport_->dequeued_count())
      queued_replies_.pop_front();
    if (is_idle()) {
      ticker_.stop();
      return end_if_drained();
    }
    if (transport_->is_up() && !std::exchange(has_probed_, true))
      transport_->send_urgent({stop_subjects_.probe(), {}, {}});
    const time_point time = std::chrono::steady_clock::now();
    for (auto& [number, call] : calls_) {
      if (time >= call.deadline) call.stop.request_stop();
      if (!call.stop.stop_requested()) send_heartbeat_if_due(call.caller, number, time);
    }
    for (QueuedReply& reply : queued_replies_) send_heartbeat_if_due(reply.caller, reply.call_number, time);
  }

  void send_heartbeat_if_due(Caller& caller, std::uint64_t number, time_point time) {
    if (caller.heartbeat.count() == 0 || time < caller.next_heartbeat) return;
    if (!may_publish_freely_ && time < caller.latest_first_heartbeat) return;
    caller.next_heartbeat = time + caller.heartbeat - service_tick;
    transport_->send_urgent({caller.reply_to, stop_subjects_.of(number), encode_reply(Status::working, Nothing())});
  }

  [[nodiscard]] bool is_idle() const noexcept { return calls_.empty() && queued_replies_.empty(); }

  void end_if_drained() {
    if (is_closing_ && !requests_ && is_idle()) end();
  }

  void end() noexcept {
    const Ref keep(*this);
    closing_.resolve_all();
    finish();
    shut_down();
  }

  void on_loop_end() noexcept override {
    closing_.clear();
    shut_down();
  }

  void shut_down() noexcept {
    ticker_.stop();
    grace_.cancel();
    transport_->unsubscribe(requests_);
    transport_->unsubscribe(stops_);
    for (auto& [number, call] : std::exchange(calls_, {})) {
      call.stop.request_stop();
      refuse(call.caller.reply_to, Status::abandoned, "the responder shut down before the function had finished");
    }
    queued_replies_.clear();
    dispatch_.reset();
    ConnectionUser::unlink();
    core_.remove_service();
    connection_.reset();
  }

  // `connection_` keeps it alive, until shut_down().
  ConnectionCore& core_;
  std::optional<Connection> connection_;
  const std::shared_ptr<Transport> transport_;

  Dispatch dispatch_;
  ServeOptions options_;
  NumberedSubjects stop_subjects_;
  std::shared_ptr<Subscription> stops_;
  std::shared_ptr<Subscription> requests_;  // empty once drained
  std::map<std::uint64_t, ActiveCall> calls_;
  std::list<QueuedReply> queued_replies_;
  std::uint64_t last_number_ = 0;
  Waiters<void> closing_;
  Ticker ticker_;
  GracePeriod grace_;
  bool is_closing_ = false;
  bool has_probed_ = false;
  bool may_publish_freely_ = false;
};

Handle<ServiceCore> start_service(const Connection& connection, std::string subject, Dispatch dispatch,
                                  ServeOptions options, Site site) {
  Handle service(*make_ref<ServiceCore>(connection, std::move(dispatch), options));
  service->start(std::move(subject), site);
  return service;
}

}  // namespace detail

std::size_t Service::pending() const { return core_.on_its_thread("nats::Service::pending").backlog(); }

Promise<void> Service::close(std::chrono::milliseconds grace, const std::stop_token& token) const {
  return core_.on_its_loop("nats::Service::close").close(grace, token);
}

}  // namespace rondo::nats
