// A walk over a list that changes meanwhile. It needs no memory.
#pragma once

#include <rondo/detail/list.hpp>
#include <rondo/nats/error.hpp>

namespace rondo::nats::detail {

// In order. `action` may unlink or destroy any element, and must not throw.
template <class T, class F>
void for_each_safely(List<T>& list, F action) noexcept {
  List<T> waiting;
  waiting.splice(list);
  while (!waiting.empty()) {
    T& element = waiting.pop_front();
    list.push_back(element);
    action(element);
  }
}

}  // namespace rondo::nats::detail
