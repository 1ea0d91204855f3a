#pragma once

#include <exception>
#include <rondo/detail/pinned.hpp>

namespace rondo::detail {

// While one exists, what this thread destroys is going because of a failure. A port passes that on to its peer, so
// that a crash does not look like the end of a stream.
class FailureScope : Pinned {
 public:
  explicit FailureScope(std::exception_ptr failure) noexcept;
  ~FailureScope();

  // Null if all is well.
  static std::exception_ptr current() noexcept;

 private:
  std::exception_ptr failure_;
  const FailureScope* outer_;
};

}  // namespace rondo::detail
