// A session's course, from reading requests and calling the handler to closing.
#include <rondo/detail/io_results.hpp>
#include <rondo/loop.hpp>

#include "session.hpp"

namespace rondo::detail {

void Session::on_input(std::string_view bytes) {
  constexpr std::size_t bytes_that_are_progress = std::size_t{64} << 10U;
  bytes_since_progress_ += bytes.size();
  if (bytes_since_progress_ >= bytes_that_are_progress) progressed_ = true;
  advance(bytes);
}

void Session::on_input_end() {
  input_ended_ = true;
  on_client_left();
}

// TCP does not tell a client that is gone from one that has only ended its side. So the tokens stop, and whatever
// the handlers still answer is sent.
void Session::on_client_left() {
  client_left_ = true;
  std::vector<Ref<Exchange>> owed;
  for (Exchange& exchange : replies_) owed.emplace_back(exchange);
  for (const Ref<Exchange>& exchange : owed) exchange->stop();
  advance();
}

void Session::on_room() {
  blocked_ = false;
  progressed_ = true;
  flush();
  if (!blocked_) room_waiters_.resolve_all();
  advance();
}

void Session::on_timeout(Transport::Timeout which) {
  switch (which) {
    case Transport::Timeout::read: return turn_away(408);
    case Transport::Timeout::idle: return close(Transport::Ending::orderly);
    default: return abort();
  }
}

void Session::turn_away(int status) {
  refuse(status);
  advance();
}

void Session::advance(std::string_view fresh) {
  if (closed_) return;
  input_ = unread_.empty() ? fresh : unread_.append(fresh);
  do {
    write_replies();
  } while (may_read() && read_request());
  keep_unread_input();
  if (!blocked_) flush();
  if (!closed_) state_needs();
}

// A tick runs after every microtask, so the replies that become ready together leave together.
void Session::advance_soon() noexcept {
  if (std::exchange(advance_queued_, true)) return;
  const auto go_on = [this, keep = Ref(owner_)] {
    advance_queued_ = false;
    guard([this] { advance(); });
  };
  try {
    const ContextScope no_context;
    next_tick(go_on);
  } catch (const std::bad_alloc&) {
    defer_to_pending_phase(go_on, current_loop->running);
  }
}

// A reply to HTTP/1.0 may have to end with the connection, and only a paused stream is sure to be able to reset.
bool Session::may_read() noexcept {
  if (!replies_.empty() && replies_.back().is_http10) return false;
  return !closed_ && !blocked_ && !last_request_read_ && replies_owed_ < options().max_pipelined &&
         !current_loop->is_ending();
}

// True if there is one more reply to give.
bool Session::read_request() {
  using Progress = RequestReader::Progress;
  if (!input_.empty()) {
    Ref<Exchange> exchange = arriving_ ? std::move(arriving_) : service_->take_exchange();
    switch (reader_.read(input_, *exchange, options())) {
      case Progress::complete: call_handler(enqueue(std::move(exchange))); return true;
      case Progress::within_head: service_->recycle(std::move(exchange)); break;
      case Progress::within_body: arriving_ = std::move(exchange); break;
      case Progress::refused:
        arriving_ = std::move(exchange);
        refuse(reader_.refusal());
        return true;
    }
  }
  if (!is_within_request()) return false;
  if (input_ended_) {
    refuse(400);
    return true;
  }
  // It must not overtake an earlier reply.
  if (arriving_ && replies_.empty() && std::exchange(arriving_->expects_continue, false)) {
    output().append("HTTP/1.1 100 Continue\r\n\r\n");
  }
  return false;
}

Exchange& Session::enqueue(Ref<Exchange> owned) {
  Exchange& exchange = *owned.detach();
  exchange.session = this;
  replies_.push_back(exchange);
  ++replies_owed_;
  progressed_ = true;
  last_request_read_ = !exchange.keeps_alive;
  return exchange;
}

void Session::refuse(int status) {
  if (closed_ || last_request_read_) return;
  const bool is_head = arriving_ && arriving_->method_ == "HEAD";
  arriving_.reset();
  Exchange& exchange = enqueue(service_->take_exchange());
  if (is_head) exchange.method_ = "HEAD";
  exchange.response = stock_response(status);
  ending_ = Transport::Ending::lingering;
}

void Session::call_handler(Exchange& exchange) {
  const Ref keep(exchange);
  exchange.remote_ = remote_;
  if (client_left_) exchange.stop();
  const auto start = [&]() -> Consumer<http::Response> {
    Promise<http::Response> promise = service_->handler(exchange, exchange.response);
    if (!promise.valid()) return {};
    Consumer<http::Response> state = PromiseAccess::unwrap(std::move(promise), "an HTTP handler");
    if (!state->is_fulfilled()) return state;
    take_outcome(*service_, exchange, *state);
    return {};
  };
  try {
    // It keeps the request and the handler alive for the coroutine, even if the connection closes.
    start_and_react<http::Response>(start, [service = service_, keep](State<http::Response>& outcome) {
      if (keep->session == nullptr) {
        if (outcome.is_rejected()) report_failure(*service, *keep, outcome.error());
        return;
      }
      keep->session->advance_soon();
      keep->session->guard([&] { take_outcome(*service, *keep, outcome); });
    });
  } catch (...) {
    exchange.response = stock_response(500);
    report_failure(*service_, exchange, std::current_exception());
  }
}

void Session::take_outcome(HttpService& service, Exchange& exchange, State<http::Response>& outcome) {
  exchange.response = outcome.is_fulfilled() ? outcome.take() : stock_response(500);
  if (outcome.is_rejected()) report_failure(service, exchange, outcome.error());
}

// Giving up on a client that is gone is no failure.
void Session::report_failure(HttpService& service, const Exchange& exchange, const std::exception_ptr& failure) {
  const std::error_code code = error_code_of(failure);
  if (!exchange.is_stopped() || (code != errc::cancelled && code != errc::closed)) service.report(failure);
}

void Session::keep_unread_input() {
  if (last_request_read_ && !input_.empty()) {
    if (ending_ == Transport::Ending::orderly) ending_ = Transport::Ending::lingering;
    input_ = {};
  }
  if (unread_.empty()) {
    if (!input_.empty()) unread_.assign(input_);
  } else if (input_.empty()) {
    std::string().swap(unread_);
  } else {
    unread_.erase(0, unread_.size() - input_.size());
  }
  input_ = unread_;
}

void Session::state_needs() {
  using Timeout = Transport::Timeout;
  Timeout timeout = Timeout::write;
  if (!blocked_ && replies_.empty()) {
    if (last_request_read_ || (!is_within_request() && (input_ended_ || draining_))) return close(ending_);
    timeout = is_within_request() ? Timeout::read : Timeout::idle;
  } else if (!blocked_ && !client_left_) {
    timeout = Timeout::none;  // the handler may take as long as the client will wait
  }
  if (progressed_) bytes_since_progress_ = 0;
  transport_.await({.input = may_read() && !input_ended_,
                    .timeout = timeout,
                    .restarts_timeout = std::exchange(progressed_, false)});
}

void Session::close(Transport::Ending ending) {
  if (std::exchange(closed_, true)) return;
  const Ref keep(owner_);
  transport_.hang_up(ending);
  abandon_requests();
  room_waiters_.resolve_all();
}

void Session::abandon_requests() {
  last_request_read_ = true;
  stream_ = Framing::no_body;
  while (!replies_.empty()) {
    const auto exchange = Ref<Exchange>::adopt(&replies_.pop_front());
    --replies_owed_;
    exchange->session = nullptr;
    exchange->stop();
  }
}

}  // namespace rondo::detail
