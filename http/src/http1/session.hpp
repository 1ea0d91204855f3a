// The HTTP side of one connection. It knows no socket and no clock: a Transport feeds it and carries out what it asks.
//
//  - `replies_` holds the requests that await their reply, in order. Only the first one's reply is ever being written.
//  - Replies gather in `output_` and leave in one send per batch. If the transport cannot send it all, the session is
//    blocked: it reads no request and starts no reply until the rest has gone. That bounds its memory.
//  - Handlers run only inside advance(), which is never entered twice: what they set off asks for another, by a tick.
//  - The user's code may close the session at any point where it runs, so `closed_` is checked after each.
//  - An idle session owns no buffer.
#pragma once

#include <cstddef>
#include <cstdint>
#include <rondo/detail/wait_queue.hpp>
#include <string>
#include <string_view>

#include "message/exchange.hpp"
#include "reply_head.hpp"
#include "request_reader.hpp"

namespace rondo::detail {

class Transport {
 public:
  enum class Timeout : std::uint8_t { none, idle, read, write };

  struct Needs {
    bool input;
    Timeout timeout;
    bool restarts_timeout;  // a different timeout always starts anew
  };

  enum class Ending : std::uint8_t {
    orderly,
    lingering,  // the client may still be sending, and must get to read the last reply all the same
    reset,
  };

  // Sends `first` and then `second`, and may move from them. If it gives false, some must wait: on_room() says when
  // they have gone.
  virtual bool transmit(std::string& first, std::string& second) = 0;
  virtual void await(Needs needs) = 0;
  // The last call.
  virtual void hang_up(Ending ending) = 0;

 protected:
  ~Transport() = default;
};

class Session : Pinned {
 public:
  // `owner` is what keeps the session and the transport alive.
  Session(Counted& owner, Transport& transport, Ref<HttpService> service, net::Address remote) noexcept
      : owner_(owner), transport_(transport), service_(std::move(service)), remote_(std::move(remote)) {}

  // For the transport, which calls none of these from inside a handler.

  // Also to be called once at the start, with nothing.
  void on_input(std::string_view bytes);
  void on_input_end();
  // The client has ended its side, though some of its bytes may be unread.
  void on_client_left();
  void on_room();
  void on_timeout(Transport::Timeout which);
  // Answers with `status`, after the earlier replies, and closes.
  void turn_away(int status);
  // From the next of these calls on, it answers only the requests that have begun to arrive, and then closes.
  void drain() noexcept { draining_ = true; }
  // Closes at once and stops the requests' tokens.
  void abort() { close(Transport::Ending::reset); }

  // Each step goes through here. If it runs out of memory, that costs only this connection, and the server hears of it.
  void guard(auto&& step) noexcept {
    const Ref keep(owner_);
    try {
      step();
    } catch (...) {
      abort();
      service_->report(std::current_exception());
    }
  }

  void report(const std::exception_ptr& failure) const { service_->report(failure); }

  [[nodiscard]] bool is_within_reply() const noexcept { return stream_ != Framing::no_body; }
  [[nodiscard]] const http::Options& options() const noexcept { return service_->options; }

  static Promise<void> write_body(Exchange& exchange, std::string_view bytes, const std::stop_token& token);

 private:
  // session_requests.cpp
  void advance(std::string_view fresh = {});
  void advance_soon() noexcept;
  [[nodiscard]] bool may_read() noexcept;
  [[nodiscard]] bool is_within_request() const noexcept { return arriving_ || !input_.empty(); }
  bool read_request();
  Exchange& enqueue(Ref<Exchange> exchange);
  void refuse(int status);
  void call_handler(Exchange& exchange);
  static void take_outcome(HttpService& service, Exchange& exchange, State<http::Response>& outcome);
  static void report_failure(HttpService& service, const Exchange& exchange, const std::exception_ptr& failure);
  void keep_unread_input();
  void state_needs();
  void close(Transport::Ending ending);
  void abandon_requests();

  // session_replies.cpp
  void write_replies();
  void begin_reply(Exchange& exchange);
  void end_reply();
  void begin_stream(Exchange& exchange);
  void end_stream(bool is_complete);
  Promise<void> append_to_stream(Exchange& exchange, std::string_view bytes, const std::stop_token& token);
  std::string& output();
  void flush();

  Counted& owner_;
  Transport& transport_;
  Ref<HttpService> service_;
  net::Address remote_;

  RequestReader reader_;
  std::string unread_;
  std::string_view input_;  // what is left to parse: `unread_`, or during advance() the transport's bytes
  Ref<Exchange> arriving_;  // within its body
  std::size_t bytes_since_progress_ = 0;

  List<Exchange> replies_;  // each holds a reference
  std::size_t replies_owed_ = 0;
  std::string output_;
  std::string large_body_;             // follows `output_`, so that it need not be copied
  Framing stream_ = Framing::no_body;  // of the first reply, while its producer runs
  std::uint64_t stream_bytes_left_ = 0;
  Waiters<void> room_waiters_;

  Transport::Ending ending_ = Transport::Ending::orderly;
  bool blocked_ = false;
  bool progressed_ = false;
  bool advance_queued_ = false;
  bool input_ended_ = false;
  bool client_left_ = false;
  bool draining_ = false;
  bool last_request_read_ = false;
  bool last_reply_begun_ = false;
  bool closed_ = false;
};

}  // namespace rondo::detail
