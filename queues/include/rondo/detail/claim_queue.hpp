// A queue of pointers from one writer to any number of readers, which claim them one at a time.
//
// Invariants:
//  - `head_` only grows. The positions from `head_` up to `tail_` are unclaimed, and their slots are not overwritten.
//  - A reader owns a pointer once it has moved `head_` past it. What it read before a failed attempt is ignored.
//  - An outgrown table lives as long as the queue, since a reader may still be looking at it.
//  - If the writer takes pointers back, it is Chase and Lev's deque, and readers must use steal(). Each side moves its
//    own end and then loads the other's, and they contend through `head_` for the last pointer.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <rondo/detail/atomic.hpp>
#include <rondo/detail/pinned.hpp>
#include <utility>
#include <vector>

namespace rondo::detail {

template <class T>
class ClaimQueue : Pinned {
 public:
  explicit ClaimQueue(std::size_t first_length = 512) : newest_(std::make_unique<Table>(first_length)) {
    table_.store(newest_.get());
  }

  // The writer. If this throws, the queue is unchanged.
  void push(T* element) {
    if (pushed_ - known_head_ > newest_->mask) [[unlikely]] {
      make_room();
    }
    newest_->at(pushed_).store(element, std::memory_order_relaxed);  // published by `tail_`
    prefetch_for_writing(&newest_->at(pushed_ + (2 * cache_line / sizeof(T*))));
    tail_.store(++pushed_, std::memory_order_release);  // pairs with the load in look()
  }

  // The newest pointer, or null.
  T* take_back() noexcept {
    if (pushed_ == known_head_) return nullptr;
    tail_.store(--pushed_);
    known_head_ = head_.load();
    T* element = slot(pushed_);
    if (known_head_ < pushed_) return element;
    if (known_head_ > pushed_ || !head_.compare_exchange_strong(known_head_, pushed_ + 1)) element = nullptr;
    known_head_ = ++pushed_;
    tail_.store(pushed_);
    return element;
  }

  [[nodiscard]] std::uint64_t end() const noexcept { return pushed_; }
  [[nodiscard]] std::size_t capacity() const noexcept { return newest_->slots.size(); }

  // Any thread.

  // The oldest pointer, or null.
  T* steal() noexcept {
    for (std::uint64_t head = head_.load(); head < tail_.load();) {
      T* element = slot(head);
      if (head_.compare_exchange_strong(head, head + 1)) return element;
    }
    return nullptr;
  }

  // Where the queue ends now. A reader that claims a whole batch up to here leaves the writer's cache line alone.
  [[nodiscard]] std::uint64_t look() noexcept {
    const std::uint64_t head = head_.load();
    const std::uint64_t end = tail_.load();
    for (std::uint64_t position = head; position < end && position < head + prefetch_distance; ++position) {
      prefetch_for_writing(slot(position));
    }
    return end;
  }

  // Null if everything before `end`, which look() gave, is claimed.
  T* claim(std::uint64_t end) noexcept {
    for (std::uint64_t head = head_.load(); head < end;) {
      T* element = slot(head);
      if (head + prefetch_distance < end) prefetch_for_writing(slot(head + prefetch_distance));
      if (head_.compare_exchange_weak(head, head + 1)) return element;
    }
    return nullptr;
  }

  [[nodiscard]] std::size_t size() const noexcept {
    const std::uint64_t head = head_.load();
    return std::max(tail_.load(), head) - head;
  }

 private:
  struct Table {
    explicit Table(std::size_t length) : slots(length), mask(length - 1) {}
    Atomic<T*>& at(std::uint64_t position) noexcept { return slots[position & mask]; }

    std::vector<Atomic<T*>> slots;  // a power of two of them
    std::size_t mask;
    std::unique_ptr<Table> outgrown;
  };

  // Relaxed: ordered by the load of `tail_` that made the position known.
  T* slot(std::uint64_t position) noexcept { return table_.load()->at(position).load(std::memory_order_relaxed); }

  [[gnu::noinline]] void make_room() {
    known_head_ = head_.load();
    if (pushed_ - known_head_ <= newest_->mask) return;
    auto larger = std::make_unique<Table>(2 * newest_->slots.size());
    for (std::uint64_t position = known_head_; position != pushed_; ++position) {
      // Relaxed: published by `table_`.
      larger->at(position).store(newest_->at(position).load(), std::memory_order_relaxed);
    }
    larger->outgrown = std::move(newest_);
    newest_ = std::move(larger);
    table_.store(newest_.get());
  }

  alignas(cache_line) std::unique_ptr<Table> newest_;
  std::uint64_t pushed_ = 0;
  std::uint64_t known_head_ = 0;
  alignas(cache_line) Atomic<std::uint64_t> tail_{0};
  alignas(cache_line) Atomic<std::uint64_t> head_{0};
  Atomic<Table*> table_{nullptr};
};

}  // namespace rondo::detail
