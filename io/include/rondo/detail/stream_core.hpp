// What is behind a public Stream: promises for the reads and writes of a ByteStream. Only its loop's thread touches it.
//
//  - It reads ahead by a bounded amount, so that the kernel's watch seldom changes. Bytes leave `inbox_` only to
//    resolve a read, so a read that is cancelled or refused loses none.
//  - The stream is given one write at a time, so those behind it can still be cancelled. A write's promise resolves
//    when the stream has drained.
//  - It keeps the loop alive while it is reading or writing.
//  - It counts as closed from close_with() on, though its stream may linger.
//  - Every entry point ends with update(), which closes it or brings the stream up to date.
#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <rondo/detail/byte_stream.hpp>
#include <rondo/detail/unread_bytes.hpp>
#include <rondo/detail/wait_queue.hpp>
#include <rondo/emitter.hpp>
#include <string>

namespace rondo::detail {

class StreamCore : public LoopOwned, protected StreamConsumer {
 public:
  using CloseListener = Callback<void(const std::exception_ptr&)>;

  enum class Role : std::uint8_t {
    duplex,
    to_child,
    from_child,       // when dropped it discards the rest, so that the child can finish
    standard_input,   // takes bytes only while a read waits, since they may be meant for another process
    standard_output,  // is the whole program's, so nobody can end it; a failure that is ignored is reported
  };

  static constexpr std::size_t default_read_ahead = std::size_t{64} << 10U;

  explicit StreamCore(Role role) noexcept : role_(role) {}

  // Becomes the consumer of `stream`, in place of any earlier one.
  void start(Ref<ByteStream> stream) noexcept;
  [[nodiscard]] ByteStream& stream() const noexcept { return *stream_; }

  // T is a string, or an optional one.
  template <class T>
  Promise<T> read(Record&& record, const std::stop_token& token);
  Promise<void> write(std::string bytes, const std::stop_token& token);
  Promise<void> end(const std::stop_token& token);
  void close();
  void abort();
  void add_close_listener(CloseListener listener);
  void set_read_ahead(std::size_t most) {
    read_ahead_ = most;
    update();
  }

  [[nodiscard]] bool is_open() const noexcept { return is_open_; }
  [[nodiscard]] std::size_t unsent() const noexcept { return queued_bytes_ + stream_->unsent(); }
  // What calls on the closed stream reject with.
  [[nodiscard]] std::error_code close_reason() const noexcept { return close_reason_; }
  [[nodiscard]] std::exception_ptr refusal(std::string_view operation) const noexcept;
  [[nodiscard]] std::string name(std::string_view operation) const;

 protected:
  struct Read : Waiter {
    virtual void resolve(UnreadBytes& inbox, const UnreadBytes::Match& match) = 0;
    Record record;
  };

  struct Write : WaiterFor<void> {
    std::string bytes;
    Promise<void> shared;  // if later writes may be joined to it
    bool ends_stream = false;
    bool has_begun = false;
    bool cancelled = false;  // too late to take back
  };

  // For errors, as in "read on standard input".
  [[nodiscard]] virtual std::string description() const { return std::string(stream_->kind()); }

  void update();
  void close_with(std::error_code reason, bool is_cut_short);
  void on_last_handle() noexcept override { update(); }
  void on_closed(std::error_code failure) noexcept override;

  UnreadBytes inbox_;
  WaitQueue<Read> reads_;
  WaitQueue<Write> writes_;
  bool has_written_ = false;
  bool end_called_ = false;
  bool output_ended_ = false;

 private:
  // stream_reads.cpp
  template <class T>
  Promise<T> wait_to_read(Record&& record, const std::stop_token& token);
  void on_bytes(std::string_view bytes) override;
  void on_large_bytes(std::string bytes) override;
  void on_last_bytes(std::string_view bytes) override { inbox_.buffer().append(bytes); }
  void on_input_end() override;
  void deliver_input();
  void deliver_in_pending_phase() noexcept;
  [[nodiscard]] bool wants_input() const noexcept;

  // stream_writes.cpp
  void on_sent() override;
  Promise<void> start_write(std::string& bytes, const std::stop_token& token);
  Promise<void> resolved_in_turn();
  Promise<void> enqueue(std::unique_ptr<Write> write, const std::stop_token& token);
  void cancel(Write& write);
  void advance_writes();
  [[nodiscard]] Promise<void> excused(Promise<void> promise) const;

  // stream_core.cpp
  [[nodiscard]] bool is_abandoned();
  [[nodiscard]] bool is_busy() const noexcept;
  [[nodiscard]] bool can_read() const noexcept { return role_ != Role::to_child && role_ != Role::standard_output; }
  [[nodiscard]] bool can_write() const noexcept { return role_ != Role::from_child && role_ != Role::standard_input; }
  [[nodiscard]] bool is_broken() const noexcept {
    return close_reason_ != errc::closed && close_reason_ != errc::cancelled;
  }
  [[nodiscard]] std::exception_ptr wrong_direction(std::string_view operation) const noexcept;
  [[nodiscard]] std::exception_ptr cancellation(std::string_view operation) const noexcept;
  [[nodiscard]] std::exception_ptr breakage() const { return is_broken() ? refusal("I/O") : nullptr; }

  Ref<ByteStream> stream_;
  std::size_t read_ahead_ = default_read_ahead;
  std::size_t queued_bytes_ = 0;   // of the writes that have not begun
  std::size_t queued_memory_ = 0;  // the same, with their spare room and bookkeeping
  Promise<void> next_turn_;        // for the writes that have used up their share of this one
  Emitter<std::exception_ptr> close_listeners_;
  std::error_code close_reason_ = errc::closed;
  Role role_;
  bool is_open_ = true;
  bool is_reading_ = false;
  bool input_ended_ = false;
  bool delivery_is_queued_ = false;
};

}  // namespace rondo::detail
