// What is behind a net::Socket. Only its loop's thread touches it.
//
//  - It reads ahead by a bounded amount, so that it notices a reset and the kernel's watch seldom changes. Reads wait
//    only while `inbox_` is empty, and bytes leave `inbox_` only to resolve a read.
//  - A write goes straight to the kernel unless others wait. Its promise resolves when the kernel has its last byte.
//  - It keeps the loop alive while it is reading or writing.
//  - If there is no memory for bytes that are on their way in or out, it closes, so that neither stream has a gap.
//  - Every entry point ends with update(), which closes it or brings the watch up to date.
#pragma once

#include <cstddef>
#include <exception>
#include <memory>
#include <rondo/detail/listener.hpp>
#include <rondo/detail/wait_queue.hpp>
#include <rondo/emitter.hpp>
#include <rondo/net/socket.hpp>
#include <string>

namespace rondo::detail {

class SocketCore final : public Resource, public Accepted, PolledSocket {
 public:
  using CloseListener = Callback<void(const std::exception_ptr&)>;

  static Ref<SocketCore> start(Descriptor fd, net::Address remote, Site site);
  static Ref<SocketCore> adopt(net::DetachedSocket detached, Site site);

  explicit SocketCore(net::Address remote) : Resource(Nature::wait), remote_(std::move(remote)) {}

  [[nodiscard]] std::string_view kind() const noexcept override { return "socket"; }

  Promise<std::string> read(const std::stop_token& token);
  Promise<void> write(std::string bytes, const std::stop_token& token);
  Promise<void> end(const std::stop_token& token);
  void close() { close_with(errc::closed); }
  net::DetachedSocket leave_loop();
  void add_close_listener(CloseListener listener);

  [[nodiscard]] net::Address local_address() const;
  [[nodiscard]] const net::Address& remote_address() const noexcept { return remote_; }
  [[nodiscard]] std::size_t unsent() const noexcept { return unsent_; }
  // What calls on the closed socket reject with.
  [[nodiscard]] std::error_code close_reason() const noexcept { return close_reason_; }

 private:
  struct Write : WaiterFor<void> {
    std::string bytes;
    std::size_t sent = 0;
    bool ends_stream = false;
    bool cancelled = false;  // too late to take back
  };

  // socket_io.cpp
  void on_ready(int events) noexcept override;
  void take_input() noexcept;
  [[nodiscard]] bool keep(std::string_view bytes) noexcept;
  void deliver_input();
  Promise<void> start_write(std::string bytes, const std::stop_token& token);
  Promise<void> enqueue(std::unique_ptr<Write> write, const std::stop_token& token);
  void cancel(Write& write);
  void flush();
  void complete_writes(std::size_t count);
  void fail_in_pending_phase(int error);
  void fail(int error);

  // socket_core.cpp
  void update();
  [[nodiscard]] bool is_abandoned();
  void close_with(std::error_code reason);
  void cut() override { close_with(errc::cancelled); }
  void on_last_handle() noexcept override { update(); }
  void on_finish() noexcept override;
  void on_loop_end() noexcept override { std::exchange(close_listeners_, {}); }
  [[nodiscard]] bool is_broken() const noexcept {
    return close_reason_ != errc::closed && close_reason_ != errc::cancelled;
  }
  [[nodiscard]] std::string name(std::string_view operation) const;
  [[nodiscard]] std::exception_ptr refusal(std::string_view operation) const noexcept;
  [[nodiscard]] std::exception_ptr cancellation(std::string_view operation) const noexcept;
  [[nodiscard]] std::exception_ptr breakage() const { return is_broken() ? refusal("I/O") : nullptr; }

  net::Address remote_;
  std::string inbox_;
  Waiters<std::string> reads_;
  WaitQueue<Write> writes_;
  std::size_t unsent_ = 0;
  Emitter<std::exception_ptr> close_listeners_;
  std::error_code close_reason_ = errc::closed;
  bool input_ended_ = false;
  bool end_called_ = false;
  bool output_ended_ = false;
  bool failing_ = false;  // a failure waits for the pending phase
};

}  // namespace rondo::detail
