// One read or write on any medium. Neither waits for the other side, nor raises a signal.
#pragma once

#include <array>
#include <cstddef>
#include <rondo/detail/descriptor_stream.hpp>
#include <span>
#include <string_view>

namespace rondo::detail {

using ReadBuffer = std::array<char, std::size_t{64} << 10U>;

struct Received {
  std::string_view bytes;
  bool ended = false;
  int error = 0;
};

struct Sent {
  std::size_t count = 0;  // short if there was no more room
  int error = 0;
};

inline constexpr std::size_t most_pieces_sent = 64;

// `flags` are recv()'s, for sockets.
Received receive_from(int fd, Medium medium, std::span<char> buffer, int flags = 0) noexcept;
Sent send_to(int fd, Medium medium, std::span<const std::string_view> pieces) noexcept;

}  // namespace rondo::detail
