// The loop's side of a served function.
//
//  - Every request with a reply subject gets one final reply, and heartbeats until then if it asked for them.
//  - A heartbeat's reply subject names the job, and any message on it stops the job's token. A caller that no longer
//    waits sends one; for a caller that is gone, the server's "no responders" is one.
//  - Without memory to take or answer a request the connection ends, and the callers get responder_lost.
#include <map>
#include <rondo/detail/reactions.hpp>
#include <rondo/nats/service.hpp>

#include "connection_core.hpp"
#include "envelope.hpp"
#include "handles.hpp"
#include "pulse.hpp"

namespace rondo::nats {
namespace detail {
namespace {

constexpr std::chrono::milliseconds service_tick{50};

}  // namespace

class ServiceCore final : public Resource, Tenant {
 public:
  ServiceCore(const Connection& connection, Dispatch dispatch, ServeOptions options)
      : Resource(Nature::wait),
        home_(ConnectionCore::open_for(connection, "nats::serve")),
        connection_(connection),
        wire_(home_.wire),
        dispatch_(std::move(dispatch)),
        options_(options) {
    if (options.max_pending == 0) {
      throw Error(std::errc::invalid_argument, "nats::serve: max_pending must be at least 1");
    }
    closed_.promise.mark_handled();
  }
  // For a start() that threw.
  ~ServiceCore() override { wire_->unsubscribe(stops_); }

  // From here on only a close ends it, so its handle must exist.
  void start(std::string subject, Site site) {
    stops_ = wire_->subscribe({.subject = stop_subjects_.all()});
    stops_->on_message = [this](const Message& message) { stop(message.number); };
    requests_ = wire_->subscribe({.subject = std::move(subject), .group = queue_group});
    requests_->on_message = [this](Message request) { take(request); };
    requests_->on_drained = [this] {
      wire_->unsubscribe(requests_);
      end_if_drained();
    };
    home_.tenants.push_back(*this);
    home_.add_service();
    open(site);
  }

  [[nodiscard]] std::string_view kind() const noexcept override { return "NATS service"; }
  [[nodiscard]] std::size_t backlog() noexcept override { return jobs_.size(); }

  Promise<void> close(std::chrono::milliseconds grace) {
    if (is_open()) on_closing(grace);
    return closed_.promise;
  }

 private:
  struct Job {
    std::string reply_to;
    time_point deadline;
    std::chrono::milliseconds heartbeat;
    time_point next_heartbeat;
    Charge charge;
    std::stop_source stop;
  };

  void on_closing(std::chrono::milliseconds grace) noexcept override {
    if (!std::exchange(is_closing_, true) && requests_) wire_->drain(requests_);
    wire_->or_fail([&] { grace_.grant(grace, [this] { end(); }); });
  }

  void on_end(const std::exception_ptr& /*lack_of_memory*/) noexcept override { end(); }

  void take(Message& request) {
    if (!can_answer(request.reply_to)) return;
    if (request.dropped) return refuse(request.reply_to, Status::overloaded, "the responder holds max_buffered_bytes");
    if (jobs_.size() >= options_.max_pending) {
      return refuse(request.reply_to, Status::overloaded,
                    "the responder already has " + std::to_string(jobs_.size()) + " calls; add processes, or retry");
    }
    const std::optional<RequestHead> head = head_of_request(request.payload);
    if (!head) {
      return refuse(request.reply_to, Status::undecodable, "the request is not [timeout, heartbeat, arguments]");
    }

    const std::uint64_t number = ++last_number_;
    const time_point deadline = std::chrono::steady_clock::now() + head->timeout;
    Job job{std::move(request.reply_to), deadline, head->heartbeat, {}, std::move(request.charge), {}};
    const std::stop_token token = job.stop.get_token();
    jobs_.emplace_hint(jobs_.end(), number, std::move(job));
    ticker_.start(service_tick, [this] { wire_->or_fail([this] { tick(); }); });
    start_and_react<std::string>(
        [&] { return PromiseAccess::unwrap(dispatch_(token, std::move(request.payload), deadline), "nats::serve"); },
        [self = Ref(*this), number](State<std::string>& reply) {
          self->wire_->or_fail([&] {
            self->finish_job(number, reply.is_fulfilled() ? reply.take() : reply_for_unfinished(reply.error()));
          });
        });
  }

  // What the function throws never comes here, so the code is the pool's own.
  static std::string reply_for_unfinished(const std::exception_ptr& failure) {
    const Status status = error_code_of(failure) == rondo::errc::queue_full ? Status::overloaded : Status::abandoned;
    return encode_reply(status, describe(failure));
  }

  void refuse(const std::string& reply_to, Status status, LazyText text) noexcept {
    wire_->or_fail([&] { wire_->answer({reply_to, {}, encode_reply(status, text.text())}); });
  }

  void finish_job(std::uint64_t number, std::string reply) {
    auto job = jobs_.extract(number);
    if (!job) return;
    if (reply.size() > wire_->max_payload()) {
      const char* what = status_of_reply(reply) == Status::value ? "the result " : "the text of its exception ";
      refuse(job.mapped().reply_to, Status::too_large, what + wire_->excess(reply.size()));
    } else {
      wire_->answer({std::move(job.mapped().reply_to), {}, std::move(reply)});
    }
    end_if_drained();
  }

  void stop(std::uint64_t number) {
    if (const auto job = jobs_.find(number); job != jobs_.end()) job->second.stop.request_stop();
  }

  void tick() {
    if (jobs_.empty()) return ticker_.stop();
    const time_point time = std::chrono::steady_clock::now();
    for (auto& [number, job] : jobs_) {
      if (time >= job.deadline) job.stop.request_stop();
      if (job.stop.stop_requested() || job.heartbeat.count() == 0 || time < job.next_heartbeat) continue;
      job.next_heartbeat = time + job.heartbeat - service_tick;
      wire_->answer({job.reply_to, stop_subjects_.of(number), encode_reply(Status::working, Nothing())});
    }
  }

  void end_if_drained() {
    if (is_closing_ && !requests_ && jobs_.empty()) end();
  }

  void end() noexcept {
    const Ref keep(*this);
    closed_.resolver.resolve();
    finish();
    leave();
  }

  void on_loop_end() noexcept override { leave(); }

  void leave() noexcept {
    ticker_.stop();
    grace_.cancel();
    wire_->unsubscribe(requests_);
    wire_->unsubscribe(stops_);
    for (auto& [number, job] : std::exchange(jobs_, {})) {
      job.stop.request_stop();
      refuse(job.reply_to, Status::abandoned, "the responder shut down before the function had finished");
    }
    dispatch_.reset();
    Tenant::unlink();
    home_.remove_service();
    connection_.reset();
  }

  // `connection_` keeps it alive, until leave().
  ConnectionCore& home_;
  std::optional<Connection> connection_;
  const std::shared_ptr<Wire> wire_;

  Dispatch dispatch_;
  ServeOptions options_;
  NumberedSubjects stop_subjects_;
  std::shared_ptr<Subscription> stops_;
  std::shared_ptr<Subscription> requests_;  // empty once drained
  std::map<std::uint64_t, Job> jobs_;
  std::uint64_t last_number_ = 0;
  PromiseAndResolver<void> closed_ = make_promise();
  Pulse ticker_;
  Grace grace_;
  bool is_closing_ = false;
};

std::shared_ptr<ServiceCore> start_service(const Connection& connection, std::string subject, Dispatch dispatch,
                                           ServeOptions options, Site site) {
  auto service =
      share<&just_drop<ServiceCore>>(make_ref<ServiceCore>(connection, std::move(dispatch), options), current_loop_id);
  service->start(std::move(subject), site);
  return service;
}

}  // namespace detail

std::size_t Service::pending() const {
  return detail::owner_is_running(core_->owner(), "nats::Service::pending") ? core_->backlog() : 0;
}

Promise<void> Service::close(std::chrono::milliseconds grace, const std::stop_token& token) const {
  constexpr const char* operation = "nats::Service::close";
  detail::require_owner(core_->owner(), operation);
  return detail::wait_until(core_->close(grace), operation, token);
}

}  // namespace rondo::nats
