#pragma once

namespace rondo::detail {

// A base for objects that others point at, so they can be neither copied nor moved.
struct Pinned {
  Pinned() = default;
  Pinned(const Pinned&) = delete;
  Pinned& operator=(const Pinned&) = delete;
};

}  // namespace rondo::detail
