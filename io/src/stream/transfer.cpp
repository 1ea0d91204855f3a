#include "transfer.hpp"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <rondo/detail/platform.hpp>

#include "../write_signals.hpp"

namespace rondo::detail {
namespace {

int unless_would_block(int error) noexcept { return error == EAGAIN || error == EINTR ? 0 : error; }

bool is_socket(Medium medium) noexcept {
  return medium == Medium::tcp || medium == Medium::unix_socket || medium == Medium::borrowed_socket;
}

bool would_block(int fd, Medium medium, short event) noexcept {
  pollfd request{.fd = fd, .events = event, .revents = 0};
  return medium == Medium::borrowed_pipe_or_terminal && ::poll(&request, 1, 0) <= 0;
}

Sent send_to_socket(int fd, std::span<const std::string_view> pieces) noexcept {
  constexpr int flags = MSG_NOSIGNAL | MSG_DONTWAIT;
  ssize_t count = 0;
  if (pieces.size() == 1) {
    count = ::send(fd, pieces[0].data(), pieces[0].size(), flags);  // spares the kernel a copy of the list
  } else {
    std::array<iovec, most_pieces_sent> list;
    msghdr message{};
    message.msg_iov = list.data();
    for (const std::string_view piece : pieces)
      list[message.msg_iovlen++] = {const_cast<char*>(piece.data()), piece.size()};
    count = ::sendmsg(fd, &message, flags);
  }
  if (count < 0) return {.error = unless_would_block(errno)};
  return {.count = static_cast<std::size_t>(count)};
}

// A blocking pipe that polls as writable has room for PIPE_BUF bytes. A file takes any amount, hence the limit.
Sent write_pieces(int fd, Medium medium, std::span<const std::string_view> pieces) noexcept {
  constexpr std::size_t most_at_once = std::size_t{1} << 20U;
  const std::size_t step = medium == Medium::borrowed_pipe_or_terminal ? PIPE_BUF : most_at_once;
  WriteSignalsBlocked blocked;
  Sent sent;
  for (std::string_view rest : pieces) {
    while (!rest.empty()) {
      if (sent.count >= most_at_once || would_block(fd, medium, POLLOUT)) return sent;
      const ssize_t count = blocked.write(fd, rest.substr(0, step));
      if (count < 0) return {.count = sent.count, .error = unless_would_block(errno)};
      sent.count += count;
      rest.remove_prefix(count);
    }
  }
  return sent;
}

}  // namespace

Received receive_from(int fd, Medium medium, std::span<char> buffer, int flags) noexcept {
  if (would_block(fd, medium, POLLIN)) return {};
  const ssize_t count = is_socket(medium) ? ::recv(fd, buffer.data(), buffer.size(), flags | MSG_DONTWAIT)
                                          : ::read(fd, buffer.data(), buffer.size());
  if (count < 0) return {.bytes = {}, .error = unless_would_block(errno)};
  return {.bytes = {buffer.data(), static_cast<std::size_t>(count)}, .ended = count == 0};
}

Sent send_to(int fd, Medium medium, std::span<const std::string_view> pieces) noexcept {
  note_io();
  return is_socket(medium) ? send_to_socket(fd, pieces) : write_pieces(fd, medium, pieces);
}

}  // namespace rondo::detail
