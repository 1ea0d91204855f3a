// What the two ends of a channel share: a queue each way, and whether each end has closed.
//
// An end sets `closed` after its last push. So a reader that sees the peer closed, and only then finds the queue
// empty, has had every message.
#pragma once

#include <array>
#include <cstddef>
#include <exception>
#include <rondo/detail/atomic.hpp>
#include <rondo/detail/channel_queue.hpp>
#include <rondo/detail/ref.hpp>

namespace rondo::detail {

class ChannelCore : public SharedCounted {
 public:
  struct Side {
    Atomic<bool> closed{false};
    std::exception_ptr failure;  // written before `closed`, never after
  };

  explicit ChannelCore(std::size_t message_capacity) noexcept : capacity(message_capacity) {}

  [[nodiscard]] bool is_closed() const noexcept { return sides[0].closed.load() || sides[1].closed.load(); }

  const std::size_t capacity;
  std::array<Side, 2> sides;
};

template <class A, class B>
struct Channel final : ChannelCore {
  using ChannelCore::ChannelCore;
  ChannelQueue<A> from_left;
  ChannelQueue<B> from_right;
};

}  // namespace rondo::detail
