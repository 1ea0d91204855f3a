// A stream that encrypts on to another, whose consumer it is.
//
//  - Until the handshake is over it reads whether paused or not, and its consumer must not write.
//  - It decrypts all that arrives. What a paused consumer cannot take waits in `held_`, and the transport is paused.
//  - It encrypts a batch at a time, and only while the transport is drained. The rest waits in `queue_`.
//  - It sends close_notify only behind everything that was written, so that the peer can tell any other ending.
//  - It keeps the loop alive in the transport's place. The transport does only while it lingers.
#pragma once

#include <chrono>
#include <memory>
#include <rondo/detail/byte_stream.hpp>
#include <rondo/detail/socket_core.hpp>
#include <rondo/detail/wait_queue.hpp>
#include <rondo/timers.hpp>

#include "engine.hpp"

namespace rondo::detail {

class TlsStream final : public ByteStream, StreamConsumer {
 public:
  // Puts a new stream under `socket`, which nothing has read or written.
  static Ref<TlsStream> insert(SocketCore& socket, std::unique_ptr<TlsEngine> engine);

  TlsStream(ByteStream& lower, std::unique_ptr<TlsEngine> engine) noexcept
      : lower_(lower), engine_(std::move(engine)) {}

  // Called once. It gives the failure, or a code that is false. After a stop, the caller closes the stream.
  Promise<std::error_code> shake_hands(std::chrono::milliseconds timeout, const std::stop_token& token);
  [[nodiscard]] const TlsEngine& engine() const noexcept { return *engine_; }

  [[nodiscard]] std::string_view kind() const noexcept override { return "TLS socket"; }
  void set_reading(bool is_reading) noexcept override;
  void read_now() noexcept override;
  void write(OutgoingPieces pieces) noexcept override;
  void end() noexcept override;
  [[nodiscard]] bool is_drained() const noexcept override {
    return queue_.empty() && !failure_ && lower_->is_drained();
  }
  [[nodiscard]] std::size_t unsent() const noexcept override { return queue_.size() + lower_->unsent(); }
  void close(Linger linger) noexcept override;
  void abort() noexcept override;
  void change_ref(bool has_ref) noexcept override;
  [[nodiscard]] DescriptorStream& transport() noexcept override { return lower_->transport(); }

 private:
  enum class Ending : std::uint8_t { at_once, reset, transport_lingers };

  // tls_stream_input.cpp
  void on_bytes(std::string_view bytes) override;
  void on_last_bytes(std::string_view bytes) override;
  void on_input_end() override;
  void on_peer_ended() override;
  void take_records(std::string_view bytes);
  void deliver_held() noexcept;
  void update_reading() noexcept;
  void on_handshake_timer(std::chrono::milliseconds timeout, bool may_extend);

  // tls_stream.cpp
  void on_sent() override;
  void on_closed(std::error_code failure) noexcept override;
  void on_finish() noexcept override;
  void encrypt(std::span<const std::string_view> pieces) noexcept;
  void encrypt_batch() noexcept;
  void advance_output() noexcept;
  void send_output() noexcept;
  void send_close_notify() noexcept;
  void fail_in_pending_phase(std::error_code failure) noexcept;
  void fail(std::error_code failure) noexcept;

  Ref<ByteStream> lower_;
  std::unique_ptr<TlsEngine> engine_;
  SendQueue queue_;
  std::string held_;
  Waiters<std::error_code> handshake_;
  Timer handshake_timer_;
  time_point last_heard_;  // during the handshake
  std::error_code failure_;
  Ending ending_ = Ending::at_once;
  bool is_reading_ = false;
  bool input_ended_ = false;  // close_notify has come
  bool end_was_told_ = false;
  bool end_called_ = false;
  bool output_ended_ = false;
  bool is_closing_ = false;
};

}  // namespace rondo::detail
