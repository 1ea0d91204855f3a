// An unbounded queue from one writer thread to one reader thread. Either role may pass to another thread.
//
// Invariants:
//  - Only the writer touches `writer_`, only the reader `reader_`. They meet at two counters: `published_` hands
//    elements, and the links to their segments, to the reader; `consumed_` tells the writer how many are left.
//  - Nothing is allocated before the first push. A segment is sized by the backlog when it is made, and the reader
//    hands back only a few, so a steady flow does not allocate and a burst's memory is freed as it is read.
//  - With `MapsBursts`, a large backlog's segments bypass the heap, which would keep them until the writer's thread
//  next
//    allocates or, if it has a loop, goes idle.
//  - After abandon() there is no reader. Whoever raises `sweeps_` from zero acts as one, until it has lowered it again.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <rondo/detail/allocator.hpp>
#include <rondo/detail/atomic.hpp>
#include <rondo/detail/doorbell.hpp>
#include <rondo/detail/pinned.hpp>
#include <utility>

namespace rondo::detail {

template <class T, bool MapsBursts = false>
class ChannelQueue : Pinned {
 public:
  ChannelQueue() = default;
  ~ChannelQueue() {
    clear();
    for (Segment* segment = reader_.segment != nullptr ? reader_.segment : first_; segment != nullptr;) {
      free(std::exchange(segment, segment->next));
    }
    for (auto& spare : spares_) deallocate(spare.load());
  }

  // The writer.

  // If this throws, the queue is unchanged.
  template <class... Args>
  void push(Args&&... args) {
    reserve();
    T* slot = std::construct_at(writer_.next, std::forward<Args>(args)...);
    writer_.next = slot + 1;
    published_.store(++writer_.count, std::memory_order_release);  // pairs with the acquire in readable()
  }

  // For a writer that executes a locked instruction between pushes, and so would wait for each new line of slots.
  void prefetch_slots() noexcept {
    prefetch_for_writing(reinterpret_cast<const char*>(writer_.next) + (2 * cache_line));
  }

  // Makes sure that the next push does not allocate.
  void reserve() {
    if (writer_.next == writer_.end) [[unlikely]] {
      grow();
    }
  }

  [[nodiscard]] std::uint64_t pushed() const noexcept { return writer_.count; }

  // Whether fewer than `limit` elements are unread. It looks at the reader's side only when it has to.
  [[nodiscard]] bool holds_fewer_than(std::size_t limit) noexcept {
    return writer_.count - writer_.consumed < limit || backlog() < limit;
  }

  // After ringing the data bell: destroys what the reader has left, if it has gone.
  void sweep_if_abandoned() noexcept {
    if (writer_.is_abandoned.load()) [[unlikely]] {
      sweep();
    }
  }

  // The reader.

  // Relaxed: the reader loads its own store.
  [[nodiscard]] std::uint64_t popped() const noexcept { return consumed_.load(std::memory_order_relaxed); }
  [[nodiscard]] std::size_t unread() const noexcept { return published_.load() - popped(); }

  // How many elements can be read now. It looks at the writer's side only when it knows of none.
  [[nodiscard]] std::size_t readable() noexcept {
    const std::uint64_t consumed = popped();
    if (reader_.published == consumed) {
      reader_.published = published_.load(std::memory_order_acquire);  // pairs with the release in push()
    }
    return reader_.published - consumed;
  }

  // Requires readable().
  T& front() noexcept {
    if (reader_.next == reader_.end) [[unlikely]] {
      advance();
    }
    return *reader_.next;
  }

  // An element that comes soon after front(), if one is known to be there. For prefetching.
  [[nodiscard]] const T* upcoming(std::size_t distance) const noexcept {
    const bool known = reader_.published - popped() > distance;
    return known && distance < static_cast<std::size_t>(reader_.end - reader_.next) ? reader_.next + distance : nullptr;
  }

  // Removes the element that front() last gave.
  void pop_front() noexcept {
    std::destroy_at(reader_.next++);
    // Relaxed: the writer only counts with it. Memory goes back through `spares_`.
    consumed_.store(popped() + 1, std::memory_order_relaxed);
  }

  void clear() noexcept {
    while (readable() != 0) {
      front();
      pop_front();
    }
  }

  // The reader's last call, while the writer may still push. It is ordered with a push as arming the data bell is.
  void abandon() noexcept {
    writer_.is_abandoned.store(true);
    writer_.bell.fence_against_publisher();
    sweep();
  }

  // Each bell lies in the cache line of the side that rings it.
  Doorbell& data_bell() noexcept { return writer_.bell; }
  Doorbell& room_bell() noexcept { return reader_.bell; }

 private:
  static constexpr std::size_t shortest = std::bit_floor(std::clamp<std::size_t>(256 / sizeof(T), 2, 32));
  static constexpr std::size_t longest = std::bit_floor(std::max<std::size_t>(16384 / sizeof(T), 16));
  static constexpr std::size_t large_backlog = std::max<std::size_t>((16U << 20U) / sizeof(T), 1024);
  static constexpr std::size_t mapped_length = 64 * longest;

  struct alignas(std::max(alignof(T), block_alignment)) Segment {
    Segment* next;
    std::size_t length;
    T* slots() noexcept { return reinterpret_cast<T*>(this + 1); }
  };

  static constexpr std::size_t bytes_for(std::size_t length) noexcept { return sizeof(Segment) + (length * sizeof(T)); }

  static void free(Segment* segment) noexcept {
    segment->length == mapped_length ? unmap_pages(segment, bytes_for(mapped_length)) : deallocate(segment);
  }

  [[gnu::noinline]] void sweep() noexcept {
    if (sweeps_.fetch_add(1) != 0) return;
    do {
      clear();
    } while (sweeps_.fetch_sub(1) != 1);
  }

  std::size_t backlog() noexcept {
    writer_.consumed = consumed_.load(std::memory_order_relaxed);  // see pop_front()
    return writer_.count - writer_.consumed;
  }

  [[gnu::noinline]] void grow() {
    const std::size_t unread = backlog();
    const std::size_t length = std::clamp(std::bit_ceil(unread), shortest, longest);
    Segment* segment = take_spare(length);
    if (MapsBursts && segment == nullptr && unread >= large_backlog) {
      segment = ::new (map_pages(bytes_for(mapped_length))) Segment{nullptr, mapped_length};
    } else if (segment == nullptr) {
      segment = ::new (allocate(bytes_for(length), alignof(Segment))) Segment{nullptr, length};
    }
    segment->next = nullptr;
    (writer_.segment != nullptr ? writer_.segment->next : first_) = segment;
    writer_.segment = segment;
    writer_.next = segment->slots();
    writer_.end = writer_.next + segment->length;
  }

  // Only the writer empties a spare slot and only the reader fills one.
  Segment* take_spare(std::size_t length) noexcept {
    for (auto& spare : spares_) {
      Segment* segment = spare.load(std::memory_order_acquire);  // pairs with the release in hand_back()
      if (segment == nullptr) continue;
      spare.store(nullptr, std::memory_order_relaxed);  // publishes nothing
      if (segment->length >= length) return segment;
      deallocate(segment);
    }
    return nullptr;
  }

  void hand_back(Segment* segment) noexcept {
    if (segment->length == mapped_length) return free(segment);
    for (auto& spare : spares_) {
      if (spare.load() != nullptr) continue;
      spare.store(segment, std::memory_order_release);  // pairs with the acquire in take_spare()
      return;
    }
    deallocate(segment);
  }

  [[gnu::noinline]] void advance() noexcept {
    Segment* finished = reader_.segment;
    reader_.segment = finished != nullptr ? finished->next : first_;
    reader_.next = reader_.segment->slots();
    reader_.end = reader_.next + reader_.segment->length;
    if (finished != nullptr) hand_back(finished);
  }

  struct Writer {
    T* next = nullptr;
    T* end = nullptr;
    Segment* segment = nullptr;
    std::uint64_t count = 0;
    std::uint64_t consumed = 0;  // as last seen
    Doorbell bell;
    Atomic<bool> is_abandoned{false};
  };
  struct Reader {
    T* next = nullptr;
    T* end = nullptr;
    Segment* segment = nullptr;
    std::uint64_t published = 0;  // as last seen
    Doorbell bell;
  };

  alignas(cache_line) Writer writer_;
  alignas(cache_line) Atomic<std::uint64_t> published_{0};
  Segment* first_ = nullptr;
  std::array<Atomic<Segment*>, 6> spares_{};
  alignas(cache_line) Reader reader_;
  Atomic<std::uint64_t> consumed_{0};
  Atomic<std::uint32_t> sweeps_{0};
};

}  // namespace rondo::detail
