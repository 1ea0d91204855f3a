#include "calls.hpp"

#include <algorithm>
#include <format>

#include "envelope.hpp"
#include "for_each_safely.hpp"

namespace rondo::nats::detail {
namespace {

constexpr unsigned sweeps_in_silence_limit = 8;
constexpr unsigned heartbeats_in_silence_limit = 6;

std::chrono::milliseconds pause_before_retry(unsigned retries_made) {
  return std::chrono::milliseconds(std::min(25U << std::min(retries_made, 6U), 1000U));
}

}  // namespace

std::string call_error_prefix(const std::string& name) { return "nats: call to '" + name + "': "; }

template <class F>
void Calls::or_fail(Call& call, F step) noexcept {
  try {
    step();
  } catch (...) {
    fail(call, std::current_exception());
  }
}

Promise<std::string> Calls::start(const Connection& connection, Request request, const std::stop_token& token) {
  if (token.stop_requested()) {
    return rejected<std::string>(cancellation_of("nats: call to '" + request.name + "'"));
  }
  if (calls_.size() >= transport_.options.max_calls) {
    return rejected<std::string>(
        make_failure(rondo::errc::queue_full, std::format("{}{} calls are unanswered; shed load, or raise max_calls",
                                                          call_error_prefix(request.name), calls_.size())));
  }
  if (!replies_) {
    replies_ = transport_.subscribe({.subject = reply_subjects_.all()});
    replies_->on_message = [this](Message message) { receive(std::move(message)); };
  }
  sweeper_.start(transport_.options.silence_limit / sweeps_in_silence_limit, [this] { sweep(); });

  auto [promise, resolver] = make_promise<std::string>();
  Call& call = calls_.try_emplace(++last_number_, connection, std::move(request), std::move(resolver)).first->second;
  call.number = last_number_;
  oldest_first_.push_back(call);
  or_fail(call, [&] {
    if (call.request.options.timeout.count() <= 0) return time_out(call);
    const auto timeout = to_delay(call.request.options.timeout);
    call.deadline = now() + timeout;
    call.deadline_timer = set_timeout([this, &call] { time_out(call); }, timeout);
    call.watcher.watch(token, [this, &call] { fail(call, rondo::errc::cancelled, "its stop token was stopped"); });
    attempt(call);
  });
  return std::move(promise);
}

void Calls::attempt(Call& call) {
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(call.deadline - now());
  if (left.count() <= 0) return time_out(call);
  if (!transport_.is_up()) {
    if (transport_.has_failed()) return;  // its end is on the way, and fails the call with the cause
    return fail_attempt(call, errc::disconnected, "the connection is down, so it was not sent");
  }

  std::string payload =
      encode_request({left, transport_.options.silence_limit / heartbeats_in_silence_limit}, call.request.arguments);
  if (payload.size() > transport_.max_payload()) {
    return fail(call, errc::too_large, "the request " + transport_.too_large_text(payload.size()));
  }
  const time_point expiry = std::chrono::steady_clock::now() + left;
  if (!transport_.send({call.request.subject, reply_subjects_.of(call.number), std::move(payload), expiry})) {
    return fail(call, rondo::errc::queue_full, Transport::full_buffer_text);
  }
  if (call.retries_made == call.request.options.retries) std::string().swap(call.request.arguments);
  call.is_sent = true;
  call.is_heard_of = false;
  call.sent_after = sweep_count_;
  call.silent_since = 0;
}

void Calls::receive(Message message) {
  const auto found = calls_.find(message.number);
  if (found == calls_.end()) return tell_to_stop(std::move(message.reply_to));
  Call& call = found->second;
  call.stop_subject = std::move(message.reply_to);
  if (!std::exchange(call.is_heard_of, true)) earliest_newly_heard_ = std::min(earliest_newly_heard_, call.number);
  if (message.no_responder) return fail_attempt(call, errc::no_responder, "no process serves this function");
  if (message.dropped) {
    return fail(call, rondo::errc::queue_full,
                "replies came faster than this loop read them; raise max_buffered_bytes");
  }
  or_fail(call, [&] { read_reply(call, message); });
}

void Calls::read_reply(Call& call, Message& reply) {
  const std::optional<Status> status = status_of_reply(reply.payload);
  if (!status) return fail(call, errc::undecodable, "the reply does not start with a known status");
  if (status == Status::working) {
    call.silent_since = sweep_count_ + 1;
    return;
  }
  // The responder enforces the deadline too, and its reply about that can arrive before the timer runs.
  if (now() >= call.deadline) return time_out(call);
  if (status == Status::value) {
    call.resolver.resolve(std::move(reply.payload));
    return remove(call);
  }

  std::string text;
  try {
    text = decode<std::string>(reply.payload, Part::value_of_reply, [] { return std::string(); });
  } catch (const Error&) {
    return fail(call, errc::undecodable, "the reply reports a failure, but has no text");
  }
  switch (*status) {
    case Status::overloaded: return fail_attempt(call, errc::overloaded, text);
    case Status::abandoned: return fail_attempt(call, errc::responder_lost, text);
    case Status::undecodable: return fail(call, errc::undecodable, text);
    case Status::too_large: return fail(call, errc::too_large, text);
    default: return fail(call, errc::remote_exception, text);
  }
}

void Calls::sweep() {
  if (calls_.empty()) return sweeper_.stop();
  ++sweep_count_;
  if (!transport_.is_up() || transport_.flushed() < flush_number_) return;
  for_each_safely(oldest_first_, [this](Call& call) { judge_silence(call); });
  earliest_newly_heard_ = UINT64_MAX;
  flush_number_ = transport_.flush();
  flush_sweep_ = sweep_count_;
}

// The server has what was sent before `flush_sweep_`, and what it had for this connection by then has arrived.
void Calls::judge_silence(Call& call) noexcept {
  if (!call.is_sent || call.sent_after >= flush_sweep_) return;
  if (call.silent_since == 0) call.silent_since = sweep_count_ - 1;
  if (!call.is_heard_of && call.number > earliest_newly_heard_) call.silent_since = sweep_count_;
  if (flush_sweep_ + 1 < call.silent_since + sweeps_in_silence_limit) return;
  fail_attempt(call, errc::responder_lost, [&] {
    return std::format("the responder has been silent for {} ms{}", transport_.options.silence_limit.count(),
                       call.is_heard_of ? "; it died, or its heartbeats used up its allow_responses permission" : "");
  });
}

void Calls::connection_lost(const std::exception_ptr& cause) noexcept {
  flush_number_ = flush_sweep_ = 0;
  for_each_safely(oldest_first_, [&](Call& call) {
    if (!call.is_sent) return;
    fail_attempt(call, errc::disconnected,
                 [&] { return std::format("the connection was lost before the reply came ({})", describe(cause)); });
  });
}

void Calls::close(const std::exception_ptr& failure) noexcept {
  for_each_safely(oldest_first_, [&](Call& call) {
    failure ? fail(call, failure) : fail(call, rondo::errc::closed, "the connection closed before the reply came");
  });
  abandon();
}

void Calls::abandon() noexcept {
  for (auto& [number, call] : calls_) tell_to_stop(std::move(call.stop_subject));
  calls_.clear();
  sweeper_.stop();
  transport_.unsubscribe(replies_);
}

void Calls::fail_attempt(Call& call, errc code, LazyText fault) noexcept {
  if (call.retries_made == call.request.options.retries) return fail(call, code, std::move(fault));
  tell_to_stop(std::exchange(call.stop_subject, {}));
  call.is_sent = false;
  auto node = calls_.extract(call.number);
  node.key() = call.number = ++last_number_;
  calls_.insert(std::move(node));  // the table has held as many, so it does not grow
  or_fail(call, [&] {
    call.last_fault = fault.text();
    const auto retry = [this, &call] { or_fail(call, [&] { attempt(call); }); };
    call.retry_timer = set_timeout(retry, pause_before_retry(call.retries_made++));
  });
}

void Calls::time_out(Call& call) noexcept {
  fail(call, rondo::errc::timed_out, [&] {
    return std::format("no result within {} ms", call.request.options.timeout.count()) +
           (call.last_fault.empty() ? "" : " (last retried because " + call.last_fault + ")");
  });
}

void Calls::fail(Call& call, std::error_code code, LazyText fault) noexcept {
  fail(call, make_failure(code, [&] { return call_error_prefix(call.request.name) + fault.text(); }));
}

void Calls::fail(Call& call, std::exception_ptr failure) noexcept {
  tell_to_stop(std::move(call.stop_subject));
  call.resolver.reject(std::move(failure));
  remove(call);
}

void Calls::remove(Call& call) noexcept {
  call.deadline_timer.cancel();
  call.retry_timer.cancel();
  calls_.erase(std::uint64_t{call.number});
  if (calls_.empty()) on_empty_();
}

void Calls::tell_to_stop(std::string subject) noexcept {
  if (can_answer(subject)) transport_.send_urgent({std::move(subject), {}, {}});
}

}  // namespace rondo::nats::detail
