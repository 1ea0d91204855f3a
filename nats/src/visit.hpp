// A walk over a list that changes meanwhile. It needs no memory.
#pragma once

#include <rondo/detail/list.hpp>
#include <rondo/nats/error.hpp>

namespace rondo::nats::detail {

// In order. `visit` may unlink or destroy any element, and must not throw.
template <class T, class F>
void visit_each(List<T>& list, F visit) noexcept {
  List<T> waiting;
  waiting.splice(list);
  while (!waiting.empty()) {
    T& element = waiting.pop_front();
    list.push_back(element);
    visit(element);
  }
}

}  // namespace rondo::nats::detail
