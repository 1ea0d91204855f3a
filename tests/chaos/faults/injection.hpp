// Making things fail, with no hook in the library: the linker redirects its calls, and the kernel enforces the limits.
#pragma once

#include <sys/resource.h>

#include <cstddef>
#include <cstdint>
#include <rondo/detail/pinned.hpp>
#include <vector>

namespace rondo::chaos {

enum class Fault : std::uint8_t {
  none,
  allocation,  // by Rondo's allocator, operator new or malloc, on any thread
  memory,      // the same, and every later one until the fault is disarmed
  thread,      // starting one
  move,        // of a Fragile, on any thread
  loop_end,    // exit_loop() before a callback, tick or microtask, on any loop
};

inline constexpr int injected_exit_code = 99;

// The fault strikes after `spared` occasions.
void arm(Fault fault, std::size_t spared);
// Whether it has struck.
bool disarm();

// While it lives, this thread's allocations succeed. For the test's own bookkeeping.
class Shelter : detail::Pinned {
 public:
  Shelter();
  ~Shelter();
};

// A value whose move constructor can throw. It owns memory, so that a sanitizer sees a leak or a second destruction.
class Fragile {
 public:
  explicit Fragile(int value) : value_{value} {}
  Fragile(Fragile&& other);  // NOLINT(performance-noexcept-move-constructor)
  Fragile& operator=(Fragile&&) = default;

  // Zero once moved from.
  [[nodiscard]] int value() const noexcept { return value_.empty() ? 0 : value_.front(); }

 private:
  std::vector<int> value_;
};

// While it lives, this process can open only `spare` more descriptors.
class DescriptorShortage : detail::Pinned {
 public:
  explicit DescriptorShortage(std::size_t spare);
  ~DescriptorShortage();

 private:
  rlim_t usual_limit_;
};

}  // namespace rondo::chaos
