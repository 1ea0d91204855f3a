// How a descriptor's stream reads, writes and fails.
#include <sys/socket.h>
#include <sys/stat.h>

#include <array>
#include <cerrno>
#include <rondo/detail/descriptor_stream.hpp>
#include <rondo/detail/io_results.hpp>

#include "../socket_options.hpp"
#include "transfer.hpp"

namespace rondo::detail {
namespace {

// Its bytes are not cleared. It is empty if there is no memory.
std::string string_to_read_into() noexcept try {
  std::string room;
  room.resize_and_overwrite(sizeof(ReadBuffer), [](char*, std::size_t size) { return size; });
  return room;
} catch (const std::bad_alloc&) {
  return {};
}

}  // namespace

Ref<DescriptorStream> DescriptorStream::own(Descriptor fd, Medium medium, const char* kind, Site site) {
  auto stream = make_ref<DescriptorStream>(medium, kind);
  stream->attach(*stream, std::move(fd));
  stream->open(site);
  return stream;
}

Ref<DescriptorStream> DescriptorStream::borrow(int fd, const char* kind, Site site) {
  struct ::stat status{};
  if (::fstat(fd, &status) != 0) std::rethrow_exception(errno_failure(errno, kind));
  const Medium medium = S_ISSOCK(status.st_mode)  ? Medium::borrowed_socket
                        : S_ISREG(status.st_mode) ? Medium::borrowed_file
                                                  : Medium::borrowed_pipe_or_terminal;
  auto stream = make_ref<DescriptorStream>(medium, kind);
  stream->attach_borrowed(*stream, fd);
  stream->open(site);
  return stream;
}

void DescriptorStream::set_reading(bool is_reading) noexcept {
  if (is_closing_) return;
  is_reading_ = is_reading;
  update_watch();
}

void DescriptorStream::update_watch() noexcept {
  if (error_ != 0) return watch(0);
  const int while_paused = is_own_socket() && !peer_has_ended_ ? peer_ended : 0;
  watch((input_ended_ ? 0 : is_reading_ ? readable : while_paused) | (queue_.empty() ? 0 : writable));
}

void DescriptorStream::on_ready(int events) noexcept {
  dispatch_io(site(), [&] {
    current_loop->slice.restart();
    if ((events & readable) != 0) take_input();
    if ((events & writable) != 0) flush();
    if (!is_open() || error_ != 0) return;
    if ((events & (failed | readable)) == failed && is_own_socket()) {
      if (const int error = take_socket_error(fd()); error != 0) return fail(error);
    }
    if ((events & peer_ended) != 0 && !is_closing_) {
      peer_has_ended_ = true;
      if (!tell_consumer([](StreamConsumer& consumer) { consumer.on_peer_ended(); })) return fail(ENOMEM);
    }
    update_watch();
    if (is_closing_) linger();
  });
  if ((events & readable) != 0) read_on();
}

// After a read that filled its buffer more is likely to be waiting, and asking costs less than a turn of the loop.
void DescriptorStream::read_on() noexcept {
  const auto may_read = [this] { return is_open() && is_reading_ && !is_closing_ && error_ == 0; };
  for (int left = 7;
       left > 0 && last_read_size_ == sizeof(ReadBuffer) && may_read() && current_loop->slice.allows_step(); --left) {
    dispatch_io(site(), [this] { read_now(); });
  }
}

void DescriptorStream::read_now() noexcept {
  const Ref keep(*this);
  if (!is_closing_) take_input();
  update_watch();
}

void DescriptorStream::take_input() noexcept {
  if (!is_open() || !is_reading_ || input_ended_ || error_ != 0) return;
  skip_peeked(0);
  ReadBuffer buffer;
  std::string large = last_read_size_ > buffer.size() / 16 ? string_to_read_into() : std::string();
  const std::span<char> room = large.empty() ? std::span<char>(buffer) : large;
  const Received received = receive_from(fd(), medium_, room, peeks_ ? MSG_PEEK : 0);
  last_read_size_ = static_cast<std::uint32_t>(received.bytes.size());
  if (received.error != 0) return fail(received.error);
  input_ended_ = received.ended;
  if (peeks_) peeked_ = static_cast<std::uint32_t>(received.bytes.size());
  const auto push = [&](StreamConsumer& consumer) {
    if (received.ended) consumer.on_input_end();
    if (!large.empty() && received.bytes.size() > large.size() / 2) {
      large.resize(received.bytes.size());
      consumer.on_large_bytes(std::move(large));
    } else if (!received.bytes.empty()) {
      consumer.on_bytes(received.bytes);
    }
  };
  if (!is_closing_ && !tell_consumer(push)) return fail(ENOMEM);
  skip_peeked(is_reading_ ? 0 : 1);
}

void DescriptorStream::skip_peeked(std::uint32_t left) noexcept {
  if (peeked_ <= left || !is_open()) return;
  ReadBuffer buffer;
  receive_from(fd(), medium_, std::span(buffer).first(std::exchange(peeked_, left) - left));
}

void DescriptorStream::write(OutgoingPieces pieces) noexcept {
  if (!is_open() || error_ != 0) return;
  std::array<std::string_view, 4> views;
  std::size_t count = 0;
  std::size_t size = 0;
  for (const Outgoing& piece : pieces) {
    if (!piece.bytes.empty() && count != views.size()) views[count++] = piece.bytes;
    size += piece.bytes.size();
  }
  Sent sent;
  if (queue_.empty() && size != 0) sent = send_to(fd(), medium_, std::span(views).first(count));
  if (sent.error != 0) return fail_in_pending_phase(sent.error);
  if (sent.count == size) return;
  try {
    queue_.push(pieces, sent.count);
  } catch (const std::bad_alloc&) {
    return fail_in_pending_phase(ENOMEM);
  }
  update_watch();
}

void DescriptorStream::flush() noexcept {
  if (!is_open() || error_ != 0 || queue_.empty()) return;
  std::array<std::string_view, most_pieces_sent> views;
  const Sent sent = send_to(fd(), medium_, queue_.peek(views));
  if (sent.error != 0) return fail(sent.error);
  queue_.drop(sent.count);
  end_output_if_due();
  if (sent.count == 0 || is_closing_) return;
  if (!tell_consumer([](StreamConsumer& consumer) { consumer.on_sent(); })) fail(ENOMEM);
}

void DescriptorStream::end() noexcept {
  end_called_ = true;
  end_output_if_due();
}

// This fails only on a broken connection, which the next read reports. A pipe ends when it is closed.
void DescriptorStream::end_output_if_due() noexcept {
  if (end_called_ && is_drained() && !std::exchange(output_ended_, true) && is_own_socket()) ::shutdown(fd(), SHUT_WR);
}

void DescriptorStream::fail_in_pending_phase(int error) noexcept {
  error_ = error;
  update_watch();
  defer_to_pending_phase([self = Ref(*this)] { self->fail(self->error_); }, site());
}

void DescriptorStream::fail(int error) noexcept {
  if (!is_open()) return;
  error_ = error;
  const auto push_rest = [this](StreamConsumer& consumer) {
    skip_peeked(0);
    ReadBuffer buffer;
    for (Received rest; !(rest = receive_from(fd(), medium_, buffer)).bytes.empty();)
      consumer.on_last_bytes(rest.bytes);
  };
  if (error != ENOMEM && is_own_socket() && !is_closing_) {
    // A Unix peer that has only stopped reading could go on sending.
    if (medium_ == Medium::unix_socket) ::shutdown(fd(), SHUT_RD);
    std::ignore = tell_consumer(push_rest);
  }
  abort();
}

}  // namespace rondo::detail
