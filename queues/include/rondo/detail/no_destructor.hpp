#pragma once

#include <utility>

namespace rondo::detail {

// For a static that threads and other statics' destructors may use while the process exits.
template <class T>
union NoDestructor {
  template <class... Args>
  explicit NoDestructor(Args&&... args) : value(std::forward<Args>(args)...) {}
  ~NoDestructor() {}  // NOLINT(modernize-use-equals-default): that would be deleted

  T value;
};

}  // namespace rondo::detail
