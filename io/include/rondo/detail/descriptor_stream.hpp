// The stream on a socket, a pipe or a standard descriptor.
//
//  - A write goes straight to the kernel unless others wait in `queue_`.
//  - It reads once for each readiness, or a few times if the reads are full. Each has a buffer of its own, so no
//    other reader can refill it.
//  - Once `error_` is set it makes no more system calls for the consumer, and fails in the pending phase.
//  - Closing has three steps: the queue drains and the output ends; the kernel sends what it holds, after which the
//    consumer is let go and the loop is not held; the peer acknowledges it, and the descriptor closes.
#pragma once

#include <cstdint>
#include <memory>
#include <rondo/detail/byte_stream.hpp>
#include <rondo/detail/descriptor_watcher.hpp>
#include <rondo/net/address.hpp>

namespace rondo::detail {

// What is behind a descriptor. The borrowed ones are shared with other processes, and may be blocking. A terminal that
// is not borrowed counts as a pipe.
enum class Medium : std::uint8_t { tcp, unix_socket, pipe, borrowed_socket, borrowed_file, borrowed_pipe_or_terminal };

inline Medium medium_of(const net::Address& peer) noexcept {
  return peer.port != 0 ? Medium::tcp : Medium::unix_socket;
}

class DescriptorStream final : public ByteStream, DescriptorWatcher {
 public:
  // `kind` is a literal, for reports.
  static Ref<DescriptorStream> own(Descriptor fd, Medium medium, const char* kind, Site site);
  static Ref<DescriptorStream> borrow(int fd, const char* kind, Site site);

  DescriptorStream(Medium medium, const char* kind) noexcept;
  ~DescriptorStream() override;

  [[nodiscard]] std::string_view kind() const noexcept override { return kind_; }
  [[nodiscard]] Medium medium() const noexcept { return medium_; }
  using DescriptorWatcher::fd;

  void set_reading(bool is_reading) noexcept override;
  void read_now() noexcept override;
  void write(OutgoingPieces pieces) noexcept override;
  void end() noexcept override;
  [[nodiscard]] bool is_drained() const noexcept override { return queue_.empty() && error_ == 0; }
  [[nodiscard]] std::size_t unsent() const noexcept override { return queue_.size(); }
  void close(Linger linger) noexcept override;
  void abort() noexcept override;
  [[nodiscard]] DescriptorStream& transport() noexcept override { return *this; }

  // A Unix socket can be reset only by closing it with unread input. After this call, when bytes make the consumer
  // pause, the last of them stays in the kernel for that. It costs a second system call for each read.
  void keep_resettable() noexcept { peeks_ = medium_ == Medium::unix_socket; }

  [[nodiscard]] bool has_unread_input() const noexcept;
  // Bytes that the kernel holds and the peer's machine has not acknowledged. It falls as a slow reader progresses.
  [[nodiscard]] std::size_t unacknowledged() const noexcept;

  // Takes the connection away as it is. Only abort() may follow.
  Descriptor release_descriptor() noexcept { return detach(); }

 private:
  struct Lingering;

  [[nodiscard]] bool is_own_socket() const noexcept { return medium_ == Medium::tcp || medium_ == Medium::unix_socket; }

  // descriptor_stream.cpp
  void on_ready(int events) noexcept override;
  void read_on() noexcept;
  void take_input() noexcept;
  void skip_peeked(std::uint32_t left) noexcept;
  void flush() noexcept;
  void end_output_if_due() noexcept;
  void update_watch() noexcept;
  void fail_in_pending_phase(int error) noexcept;
  void fail(int error) noexcept;

  // descriptor_stream_close.cpp
  void linger() noexcept;
  void on_finish() noexcept override;

  const char* kind_;
  SendQueue queue_;
  std::unique_ptr<Lingering> lingering_;
  int error_ = 0;
  std::uint32_t peeked_ = 0;  // bytes that the consumer has had and that are still in the kernel
  std::uint32_t last_read_size_ = 0;
  Medium medium_;
  bool is_reading_ = false;
  bool peeks_ = false;
  bool peer_has_ended_ = false;
  bool input_ended_ = false;
  bool end_called_ = false;
  bool output_ended_ = false;
  bool is_closing_ = false;
  bool resets_ = false;
};

}  // namespace rondo::detail
