// Full-duplex bytes, over a descriptor or over another stream. Every protocol stands on this, and so does the public
// Stream. Only its loop's thread touches it.
//
//  - It has one consumer at a time, to which it pushes what arrives, and which it keeps alive until on_closed().
//  - It never calls the consumer from inside the consumer's own call, except that close(), abort() and finish() may
//    call on_closed(). A failure that a write meets comes in the pending phase.
//  - A write always takes all its bytes. The consumer bounds them, by waiting until the stream is drained.
//  - If there is no memory for bytes on their way in or out, it fails, so that neither direction has a gap.
//  - It closes only when told to, when it fails, or with its loop. Both directions' ending does not close it.
//  - The consumer says with set_busy() whether it keeps the loop alive. While it lingers it decides that itself.
#pragma once

#include <cstddef>
#include <cstdint>
#include <rondo/detail/resource.hpp>
#include <rondo/detail/send_queue.hpp>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

namespace rondo::detail {

class DescriptorStream;

class StreamConsumer {
 public:
  // `bytes` is not empty, and is valid during the call whatever the consumer does. A lack of memory may be thrown, and
  // fails the stream.
  virtual void on_bytes(std::string_view bytes) = 0;
  // In its place, for bytes that are worth keeping without a copy. They fill most of the string.
  virtual void on_large_bytes(std::string bytes) { on_bytes(bytes); }  // NOLINT(performance-unnecessary-value-param)
  // After the last bytes. It may come though they made the consumer pause.
  virtual void on_input_end() = 0;
  // While paused: the peer has ended its side, behind bytes that may be unread.
  virtual void on_peer_ended() {}
  // The system has taken bytes that had to wait, or the stream has become drained.
  virtual void on_sent() = 0;
  // What had arrived before the failure that on_closed() is about to give, whether paused or not.
  virtual void on_last_bytes(std::string_view /*bytes*/) {}
  // The last call, made once. `failure` is false if the stream was told to close, or its loop is ending.
  virtual void on_closed(std::error_code failure) noexcept = 0;

 protected:
  ~StreamConsumer() = default;
};

class ByteStream : public Resource {
 public:
  // How long close() goes on discarding input. Input that met a closed socket would draw a reset, which destroys what
  // is still on its way.
  enum class Linger : std::uint8_t {
    until_delivered,
    until_peer_ends,  // for a peer that may not read before it has finished sending
  };

  // `owner` is what keeps `consumer` alive. A later call hands the stream over, as for a protocol upgrade.
  void set_consumer(Counted& owner, StreamConsumer& consumer) noexcept {
    consumer_ = &consumer;
    consumer_owner_ = Ref(owner);
  }

  // It starts paused.
  virtual void set_reading(bool is_reading) noexcept = 0;
  // Pushes what the system holds already, unless it is paused. Not from inside on_bytes().
  virtual void read_now() noexcept = 0;

  virtual void write(OutgoingPieces pieces) noexcept = 0;
  // Ends the output after what has been written.
  virtual void end() noexcept = 0;
  // Whether the system has taken all that was written. If not, on_sent() or on_closed() follows.
  [[nodiscard]] virtual bool is_drained() const noexcept = 0;
  [[nodiscard]] virtual std::size_t unsent() const noexcept = 0;

  // Ends the output and closes, for as long as the peer takes bytes, within a limit. Only on_closed() follows.
  // finish() gives up the wait.
  virtual void close(Linger linger) noexcept = 0;
  // Closes at once, and so that the peer sees a failure wherever the transport allows.
  virtual void abort() noexcept = 0;

  virtual void change_ref(bool has_ref) noexcept { set_ref(has_ref); }
  // The stream at the bottom, which may be this one.
  [[nodiscard]] virtual DescriptorStream& transport() noexcept = 0;

 protected:
  ByteStream() noexcept : Resource(Nature::wait) {}

  // Calls `call(consumer)`, unless it has had its last call. False if there was no memory.
  [[nodiscard]] bool tell_consumer(auto&& call) noexcept try {
    const Ref<Counted> keep = consumer_owner_;
    if (keep) call(*consumer_);
    return true;
  } catch (const std::bad_alloc&) {
    return false;
  }

  void tell_closed(std::error_code failure) noexcept {
    if (const Ref<Counted> keep = std::move(consumer_owner_)) consumer_->on_closed(failure);
  }

 private:
  void on_loop_end() noexcept final {}

  StreamConsumer* consumer_ = nullptr;
  Ref<Counted> consumer_owner_;
};

}  // namespace rondo::detail
