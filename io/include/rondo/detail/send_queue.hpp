// Bytes that wait to be sent. Small pieces are joined, so its memory stays close to its size.
#pragma once

#include <cstddef>
#include <initializer_list>
#include <rondo/detail/allocator.hpp>
#include <rondo/detail/list.hpp>
#include <span>
#include <string>
#include <string_view>

namespace rondo::detail {

// Bytes to write. If they have to wait, a string is moved from and a view is copied. A string that is sent at once is
// left as it was, so its buffer can be used again.
struct Outgoing {
  Outgoing(std::string_view view) noexcept : bytes(view) {}
  Outgoing(std::string&& string) noexcept : bytes(string), movable(&string) {}

  std::string_view bytes;
  std::string* movable = nullptr;
};

using OutgoingPieces = std::initializer_list<Outgoing>;

// Appends `bytes` to `joined` and gives true, if copying them costs less than keeping them apart.
bool join_if_small(std::string& joined, std::string_view bytes);

class SendQueue {
 public:
  ~SendQueue() { clear(); }

  [[nodiscard]] bool empty() const noexcept { return size_ == 0; }
  [[nodiscard]] std::size_t size() const noexcept { return size_; }

  // Adds all but the first `sent` bytes, which must be 0 unless it is empty.
  void push(OutgoingPieces pieces, std::size_t sent = 0);
  // Fills as much of `views` as it can with the first bytes, and gives that part.
  std::span<std::string_view> peek(std::span<std::string_view> views) noexcept;
  void drop(std::size_t count) noexcept;
  void clear() noexcept { drop(size_); }

 private:
  struct Chunk : Link<Chunk>, Recycled {
    std::string bytes;
    std::size_t sent = 0;
  };

  List<Chunk> chunks_;  // owned, and each has bytes left
  std::size_t size_ = 0;
};

}  // namespace rondo::detail
