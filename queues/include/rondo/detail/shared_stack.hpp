// A lock-free stack that any thread pushes to, and that one reader empties whole.
#pragma once

#include <rondo/detail/atomic.hpp>
#include <utility>

namespace rondo::detail {

// T has a field `next`, which is the stack's from push() until take_all().
template <class T>
class SharedStack {
 public:
  void push(T& element) noexcept {
    element.next = top_.load();
    while (!top_.compare_exchange_weak(element.next, &element)) {
    }
  }

  // The elements, linked oldest first, followed by `rest`.
  T* take_all(T* rest = nullptr) noexcept {
    if (top_.load() == nullptr) return rest;
    for (T* element = top_.exchange(nullptr); element != nullptr;) {
      T* older = std::exchange(element->next, rest);
      rest = std::exchange(element, older);
    }
    return rest;
  }

 private:
  Atomic<T*> top_{nullptr};
};

}  // namespace rondo::detail
