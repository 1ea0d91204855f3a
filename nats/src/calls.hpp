// One connection's unanswered calls.
//
//  - Each call has a ref'd timer for its deadline, so it keeps the loop alive and cannot stay pending.
//  - Each attempt has a new number, so a late answer to an earlier one finds no call.
//  - Silence is counted in sweeps, not in time: a loop that was blocked does not blame responders whose heartbeats it
//    has yet to read.
//  - It is judged only by a flush that came back, so a busy or dead link to the server is not blamed on them either.
//  - While earlier calls are only now being heard of, a request may be queued behind them on a responder's link, so its
//    silence has not begun.
#pragma once

#include <cstdint>
#include <exception>
#include <memory>
#include <rondo/detail/stop_watcher.hpp>
#include <rondo/nats/remote_pool.hpp>
#include <rondo/timers.hpp>
#include <string>
#include <unordered_map>

#include "subjects.hpp"
#include "ticker.hpp"
#include "transport.hpp"

namespace rondo::nats::detail {

class Calls : Pinned {
 public:
  // `on_empty` runs whenever the last call has ended.
  Calls(Transport& transport, Task on_empty) : transport_(transport), on_empty_(std::move(on_empty)) {}

  [[nodiscard]] std::size_t size() const noexcept { return calls_.size(); }

  Promise<std::string> start(const Connection& connection, Request request, const std::stop_token& token);

  void connection_lost(const std::exception_ptr& cause) noexcept;
  // Rejects every call with `failure`, or else as closed, and hears no more.
  void close(const std::exception_ptr& failure = nullptr) noexcept;
  // For a loop that is ending.
  void abandon() noexcept;

 private:
  struct Call : Link<Call> {
    Call(const Connection& used, Request sent, Resolver<std::string> result)
        : connection(used), request(std::move(sent)), resolver(std::move(result)) {}

    Connection connection;  // keeps it open
    Request request;
    Resolver<std::string> resolver;
    std::uint64_t number = 0;
    time_point deadline;
    Timer deadline_timer;
    Timer retry_timer;
    StopWatcher watcher;
    unsigned retries_made = 0;
    bool is_sent = false;            // false while it waits to retry
    bool is_heard_of = false;        // in this attempt
    std::uint64_t sent_after = 0;    // the number of a sweep
    std::uint64_t silent_since = 0;  // the same; 0 until the server is known to have the request
    std::string stop_subject;        // from the latest heartbeat
    std::string last_fault;
  };

  void attempt(Call& call);
  void receive(Message message);
  void read_reply(Call& call, Message& reply);
  void sweep();
  void judge_silence(Call& call) noexcept;

  // Each of these may destroy the call.
  void fail_attempt(Call& call, errc code, LazyText fault) noexcept;
  void time_out(Call& call) noexcept;
  void fail(Call& call, std::error_code code, LazyText fault) noexcept;
  void fail(Call& call, std::exception_ptr failure) noexcept;
  void remove(Call& call) noexcept;
  // Fails the call with what `step` throws, which it may only while the call exists.
  template <class F>
  void or_fail(Call& call, F step) noexcept;

  void tell_to_stop(std::string subject) noexcept;

  Transport& transport_;
  Task on_empty_;
  NumberedSubjects reply_subjects_;
  std::shared_ptr<Subscription> replies_;
  std::unordered_map<std::uint64_t, Call> calls_;
  List<Call> oldest_first_;
  std::uint64_t last_number_ = 0;
  Ticker sweeper_;
  std::uint64_t sweep_count_ = 0;
  std::uint64_t flush_number_ = 0;  // of the latest that a sweep began
  std::uint64_t flush_sweep_ = 0;
  std::uint64_t earliest_newly_heard_ = UINT64_MAX;  // the number of a call, since silence was last judged
};

}  // namespace rondo::nats::detail
