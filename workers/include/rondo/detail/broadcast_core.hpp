// One BroadcastChannel, apart from the type of its messages.
//
// A sender posts a copy to each other channel's loop. There it goes into a private port, which does the listening and
// receiving. Mutexes are taken only when a channel joins or leaves, and by each sender's first post after that.
//
// Invariants:
//  - A message is counted in its inbox before it is posted. A sealed inbox counts no more, so no stream has a gap.
//  - The private port closes once the inbox is sealed and all that it counted has arrived.
#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <rondo/detail/port_core.hpp>
#include <rondo/emitter.hpp>
#include <rondo/loop_handle.hpp>
#include <string>
#include <typeindex>
#include <vector>

namespace rondo::detail {

class BroadcastCore;
struct BroadcastGroup;

// The part of a channel that senders on any thread use.
class BroadcastInbox : public std::enable_shared_from_this<BroadcastInbox> {
 public:
  BroadcastInbox(BroadcastCore& channel, std::size_t capacity) : core(&channel), capacity_(capacity) {}

  // Counts one message and posts it. At the capacity it seals the inbox instead. If it throws, nothing was counted.
  void send(Task delivery);
  void count_read() noexcept { read_.fetch_add(1); }

  const LoopHandle loop = this_loop();
  BroadcastCore* core;  // only that loop touches it

 private:
  friend class BroadcastCore;

  [[nodiscard]] bool admit() noexcept;
  void announce_seal() noexcept;

  static constexpr std::uint64_t sealed = 1;
  static constexpr std::uint64_t overflowed = 2;
  static constexpr std::uint64_t one_message = 4;

  const std::size_t capacity_;
  Atomic<std::uint64_t> state_{0};
  Atomic<std::uint64_t> read_{0};
};

class BroadcastCore final : public Resource {
 public:
  // `feeder` is the sending end of the private port.
  BroadcastCore(std::string channel_name, std::type_index type, std::size_t capacity, Handle<PortCore> feeder,
                Site site);

  [[nodiscard]] std::string_view kind() const noexcept override { return "broadcast channel"; }

  [[nodiscard]] bool is_closed() const noexcept { return !group_; }
  void close() noexcept;

  // The inboxes of the other channels of this name, oldest first.
  const std::vector<std::shared_ptr<BroadcastInbox>>& others();

  [[nodiscard]] PortCore& feeder() const noexcept { return *feeder_; }
  void count_arrival() noexcept;
  // A message could not be put into the private port, so the stream ends before it.
  void break_off(std::exception_ptr failure) noexcept;
  void end_stream_if_due() noexcept;
  // For a channel with a message listener, which has no receive() to reject.
  void report_failure() const;

  const std::string name;
  const std::shared_ptr<BroadcastInbox> inbox;
  Emitter<std::exception_ptr> error_listeners;
  bool has_listener = false;

 private:
  void leave_group() noexcept;
  void on_finish() noexcept override { inbox->core = nullptr; }
  void on_loop_end() noexcept override;
  void on_last_handle() noexcept override;

  Handle<PortCore> feeder_;
  std::shared_ptr<BroadcastGroup> group_;
  std::uint64_t member_id_ = 0;
  std::vector<std::shared_ptr<BroadcastInbox>> others_;
  std::uint64_t others_version_ = 0;
  std::uint64_t arrived_ = 0;
  std::exception_ptr failure_;
};

// What a channel's receive() gives: convert(message) for what receive() gives. Unlike then(), it has its memory before
// it starts the receive, so it cannot fail with a message in hand.
template <class T, std::invocable Receive, class Convert>
Promise<std::optional<T>> receive_converted(Receive receive, Convert convert, Site site) {
  using Received = Awaited<std::invoke_result_t<Receive&>>;
  auto [promise, resolver] = make_promise<std::optional<T>>();
  start_and_react<Received>([&] { return PromiseAccess::unwrap(receive(), "BroadcastChannel::receive"); },
                            [convert = std::move(convert), resolver = std::move(resolver)](State<Received>& state) {
                              if (state.is_rejected()) return resolver.reject(state.error());
                              try {
                                resolver.resolve(state.take().transform(convert));
                              } catch (...) {
                                resolver.reject(std::current_exception());
                              }
                            },
                            site);
  return std::move(promise);
}

}  // namespace rondo::detail
