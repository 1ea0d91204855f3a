// The loop's side of a served function.
//
//  - Every request with a reply subject gets one final reply, and heartbeats until then if it asked for them.
//  - A heartbeat's reply subject names the call, and any message on it stops the call's token. A caller that no longer
//    waits sends one; for a caller that is gone, the server's "no responders" is one.
//  - Without memory to take or answer a request the connection ends, and the callers get responder_lost.
#include <format>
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
    stops_->on_message = [this](const Message& message) { stop(message.number); };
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
  struct ActiveCall {
    std::string reply_to;
    time_point deadline;
    std::chrono::milliseconds heartbeat;
    time_point next_heartbeat;
    Reservation reservation;
    std::stop_source stop;
  };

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
    const time_point deadline = std::chrono::steady_clock::now() + head->timeout;
    ActiveCall call{std::move(request.reply_to), deadline, head->heartbeat, {}, std::move(request.reservation), {}};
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
    transport_->or_fail([&] { transport_->answer({reply_to, {}, encode_reply(status, text.text())}); });
  }

  void finish_call(std::uint64_t number, std::string reply) {
    auto call = calls_.extract(number);
    if (!call) return;
    if (reply.size() > transport_->max_payload()) {
      const char* what = status_of_reply(reply) == Status::value ? "the result " : "the text of its exception ";
      refuse(call.mapped().reply_to, Status::too_large, what + transport_->too_large_text(reply.size()));
    } else {
      transport_->answer({std::move(call.mapped().reply_to), {}, std::move(reply)});
    }
    end_if_drained();
  }

  void stop(std::uint64_t number) {
    if (const auto call = calls_.find(number); call != calls_.end()) call->second.stop.request_stop();
  }

  void tick() {
    if (calls_.empty()) return ticker_.stop();
    const time_point time = std::chrono::steady_clock::now();
    for (auto& [number, call] : calls_) {
      if (time >= call.deadline) call.stop.request_stop();
      if (call.stop.stop_requested() || call.heartbeat.count() == 0 || time < call.next_heartbeat) continue;
      call.next_heartbeat = time + call.heartbeat - service_tick;
      transport_->answer({call.reply_to, stop_subjects_.of(number), encode_reply(Status::working, Nothing())});
    }
  }

  void end_if_drained() {
    if (is_closing_ && !requests_ && calls_.empty()) end();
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
      refuse(call.reply_to, Status::abandoned, "the responder shut down before the function had finished");
    }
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
  std::uint64_t last_number_ = 0;
  Waiters<void> closing_;
  Ticker ticker_;
  GracePeriod grace_;
  bool is_closing_ = false;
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
