#include <algorithm>
#include <memory>
#include <rondo/detail/send_queue.hpp>

namespace rondo::detail {

bool join_if_small(std::string& joined, std::string_view bytes) {
  constexpr std::size_t largest_copied = std::size_t{4} << 10U;
  constexpr std::size_t largest_joined = std::size_t{64} << 10U;
  if (bytes.size() > largest_copied || joined.size() + bytes.size() > largest_joined) return false;
  joined.append(bytes);
  return true;
}

void SendQueue::push(OutgoingPieces pieces, std::size_t sent) {
  for (const Outgoing& piece : pieces) {
    const std::size_t skipped = std::min(sent, piece.bytes.size());
    const std::string_view rest = piece.bytes.substr(skipped);
    sent -= skipped;
    if (rest.empty()) continue;
    if (chunks_.empty() || !join_if_small(chunks_.back().bytes, rest)) {
      auto chunk = std::make_unique<Chunk>();
      chunk->bytes = piece.movable != nullptr ? std::move(*piece.movable) : std::string(rest);
      chunk->sent = chunk->bytes.size() - rest.size();
      chunks_.push_back(*chunk.release());
    }
    size_ += rest.size();
  }
}

std::span<std::string_view> SendQueue::peek(std::span<std::string_view> views) noexcept {
  std::size_t count = 0;
  chunks_.visit_while([&](const Chunk& chunk) {
    views[count++] = std::string_view(chunk.bytes).substr(chunk.sent);
    return count != views.size();
  });
  return views.first(count);
}

void SendQueue::drop(std::size_t count) noexcept {
  size_ -= count;
  while (count != 0) {
    Chunk& first = chunks_.front();
    const std::size_t share = std::min(count, first.bytes.size() - first.sent);
    first.sent += share;
    count -= share;
    if (first.sent == first.bytes.size()) delete &first;
  }
}

}  // namespace rondo::detail
