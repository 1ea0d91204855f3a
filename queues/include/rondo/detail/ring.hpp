// A first-in, first-out queue for one thread. It grows by segments, so an element never moves: the front one can run
// while it pushes more. One spare segment is kept, so a steady flow never allocates.
#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <rondo/detail/allocator.hpp>
#include <rondo/detail/pinned.hpp>
#include <utility>

namespace rondo::detail {

template <class T, std::size_t SegmentLength = std::max<std::size_t>(4, 4000 / sizeof(T))>
class Ring : Pinned {
 public:
  Ring() = default;
  ~Ring() {
    clear();
    while (first_ != nullptr) delete std::exchange(first_, first_->next);
    delete spare_;
  }

  [[nodiscard]] bool empty() const noexcept { return head_ == tail_; }

  [[nodiscard]] std::size_t size() const noexcept {
    if (empty()) return 0;
    return (later_segments_ * SegmentLength) + static_cast<std::size_t>(tail_ - last_->slots) -
           static_cast<std::size_t>(head_ - first_->slots);
  }

  // For a new ring: from now on it allocates only when it holds more than a segment.
  void reserve() {
    spare_slots();
    link_spare();
    tail_ = head_;
    spare_slots();
  }

  template <class... Args>
  T& emplace_back(Args&&... args) {
    // A segment is linked only once its first element exists, so a throwing constructor changes nothing.
    const bool full = tail_ == tail_end_;
    T* slot = std::construct_at(full ? spare_slots() : tail_, std::forward<Args>(args)...);
    if (full) [[unlikely]] {
      link_spare();
    }
    tail_ = slot + 1;
    return *slot;
  }

  T& front() noexcept {
    if (head_ == head_end_) [[unlikely]] {
      retire_first();
    }
    return *head_;
  }

  // Removes the element that front() last gave. Its destructor may push.
  void pop_front() noexcept {
    std::destroy_at(head_);
    ++head_;
  }

  // Goes from the front until `visit` returns false.
  void visit_while(auto&& visit) {
    Segment* segment = first_;
    for (T* element = head_; element != tail_; ++element) {
      if (element == segment->slots + SegmentLength) element = (segment = segment->next)->slots;
      if (!visit(*element)) return;
    }
  }

  void clear() noexcept {
    while (!empty()) {
      front();
      pop_front();
    }
  }

 private:
  struct Segment : Recycled {
    Segment() {}   // NOLINT(modernize-use-equals-default): the slots stay raw
    ~Segment() {}  // NOLINT(modernize-use-equals-default)
    Segment* next = nullptr;
    union {
      T slots[SegmentLength];
    };
  };

  [[gnu::noinline, gnu::cold]] T* spare_slots() {
    if (spare_ == nullptr) spare_ = new Segment;
    return spare_->slots;
  }

  [[gnu::noinline]] void link_spare() noexcept {
    Segment* segment = std::exchange(spare_, nullptr);
    segment->next = nullptr;
    if (empty()) {
      spare_ = std::exchange(first_, segment);
      head_ = segment->slots;
      head_end_ = head_ + SegmentLength;
    } else {
      last_->next = segment;
      ++later_segments_;
    }
    last_ = segment;
    tail_end_ = segment->slots + SegmentLength;
  }

  [[gnu::noinline]] void retire_first() noexcept {
    delete std::exchange(spare_, std::exchange(first_, first_->next));
    --later_segments_;
    head_ = first_->slots;
    head_end_ = head_ + SegmentLength;
  }

  T* head_ = nullptr;
  T* tail_ = nullptr;
  T* head_end_ = nullptr;
  T* tail_end_ = nullptr;
  Segment* first_ = nullptr;
  Segment* last_ = nullptr;
  Segment* spare_ = nullptr;
  std::size_t later_segments_ = 0;
};

}  // namespace rondo::detail
