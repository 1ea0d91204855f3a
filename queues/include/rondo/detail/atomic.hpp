// Rondo's own protocols get their atomics only from here, so that the model checker can replace them.
#pragma once

#include <atomic>
#include <cstddef>

#ifdef RONDO_ATOMICS_HEADER
#include RONDO_ATOMICS_HEADER  // the model checker's versions of what follows
#else
namespace rondo::detail {

template <class T>
using Atomic = std::atomic<T>;

// Orders this thread's earlier stores before its later loads.
inline void full_fence() noexcept { std::atomic_thread_fence(std::memory_order_seq_cst); }

// Restrains only the compiler. It acts as a full fence against a thread that calls process_fence().
inline void compiler_fence() noexcept { std::atomic_signal_fence(std::memory_order_seq_cst); }

// False where the kernel or a sandbox refuses membarrier(2).
bool process_fence_allowed() noexcept;

// Makes every running thread of the process execute a full fence. It costs microseconds.
void process_fence() noexcept;

}  // namespace rondo::detail
#endif

namespace rondo::detail {

inline constexpr std::size_t cache_line = 64;

// A value that one thread writes, at the cost of a plain store, and that others may look at.
// Relaxed throughout: a reader learns the value and nothing else.
template <class T>
class Gauge {
 public:
  Gauge& operator=(T value) noexcept {
    value_.store(value, std::memory_order_relaxed);
    return *this;
  }
  [[nodiscard]] T get() const noexcept { return value_.load(std::memory_order_relaxed); }
  operator T() const noexcept { return get(); }
  void operator++() noexcept { *this = get() + 1; }
  void operator--() noexcept { *this = get() - 1; }

 private:
  std::atomic<T> value_{};
};

// How many elements ahead a reader of pointers fetches what they point at.
inline constexpr std::size_t prefetch_distance = 8;

// Starts taking a cache line over from the core that last wrote it.
inline void prefetch_for_writing(const void* address) noexcept {
#if defined(__x86_64__)
  asm volatile("prefetchw (%0)" : : "r"(address));  // the builtin gives a plain read unless -mprfchw is set
#else
  __builtin_prefetch(address, 1);
#endif
}

inline void cpu_relax() noexcept {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

}  // namespace rondo::detail
