// Rondo's memory: the thread's own mimalloc heap, behind per-thread lists of recently freed small blocks.
// Any thread may free any block.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <new>
#include <rondo/detail/linkage.hpp>

namespace rondo::detail {

inline constexpr std::size_t block_alignment = 16;

// Throws std::bad_alloc.
[[nodiscard, gnu::malloc, gnu::returns_nonnull]] void* allocate(std::size_t size,
                                                                std::size_t alignment = block_alignment);
void deallocate(void* block) noexcept;

// Straight from the system, and straight back to it whichever thread frees them. Throws std::bad_alloc.
[[nodiscard]] void* map_pages(std::size_t size);
void unmap_pages(void* pages, std::size_t size) noexcept;

// How often this thread has called allocate().
std::uint64_t allocation_count() noexcept;

// Bytes in use on this thread's heap. The system allocator can only give the figure for the whole process.
std::size_t thread_heap_size() noexcept;

// Empties this thread's lists, takes back what other threads freed and returns free pages to the system.
void release_idle_memory() noexcept;

// The lists only hold blocks between these two calls, and never under the system allocator.
void open_block_cache() noexcept;
void close_block_cache() noexcept;

// Each list ends in a constant block that is never handed out. Since every block knows the room above it, taking one
// needs no count.
struct FreeBlock {
  const FreeBlock* next;  // null in the last
  std::size_t room;       // how many more blocks may go on top of this one
};

inline constexpr FreeBlock no_room{.next = nullptr, .room = 0};

struct FreeList {
  const FreeBlock* top = &no_room;
};

// Sizes go up in fine steps for promises and timers, then in coarse steps for coroutine frames.
struct SizeClass {
  static constexpr std::size_t fine_step = 16;
  static constexpr std::size_t fine_limit = 256;
  static constexpr std::size_t fine_count = fine_limit / fine_step;
  static constexpr std::size_t coarse_step = 256;
  static constexpr std::size_t limit = 4096;
  static constexpr std::size_t count = fine_count + ((limit - fine_limit) / coarse_step);

  static constexpr std::size_t of(std::size_t size) noexcept {
    return size <= fine_limit ? (size - 1) / fine_step : fine_count + ((size - fine_limit - 1) / coarse_step);
  }
  static constexpr std::size_t bytes(std::size_t index) noexcept {
    return index < fine_count ? (index + 1) * fine_step : fine_limit + ((index - fine_count + 1) * coarse_step);
  }
};

RONDO_PER_THREAD std::array<FreeList, SizeClass::count> free_lists{};

[[nodiscard, gnu::always_inline]] inline void* allocate_block(std::size_t size) {
  if (size > SizeClass::limit) return allocate(size);
  FreeList& list = free_lists[SizeClass::of(size)];
  if (list.top->next == nullptr) [[unlikely]] {
    return allocate(SizeClass::bytes(SizeClass::of(size)));
  }
  const FreeBlock* taken = list.top;
  list.top = taken->next;
  return const_cast<FreeBlock*>(taken);
}

// `size` is what allocate_block() was given.
RONDO_ALWAYS_INLINE inline void free_block(void* block, std::size_t size) noexcept {
  if (size <= SizeClass::limit) {
    FreeList& list = free_lists[SizeClass::of(size)];
    if (list.top->room != 0) [[likely]] {
      list.top = ::new (block) FreeBlock{.next = list.top, .room = list.top->room - 1};
      return;
    }
  }
  deallocate(block);
}

// The same, out of line, for a size that is not known at compile time.
void free_any_block(void* block, std::size_t size) noexcept;

// A base for small objects that come and go on a hot path.
struct Recycled {
  // NOLINTNEXTLINE(misc-new-delete-overloads): an unsized delete would be preferred to the sized one
  static void* operator new(std::size_t size) { return allocate_block(size); }
  static void operator delete(void* block, std::size_t size) noexcept { free_block(block, size); }
  static void* operator new(std::size_t size, std::align_val_t alignment) {
    return allocate(size, static_cast<std::size_t>(alignment));
  }
  static void operator delete(void* block, std::align_val_t /*alignment*/) noexcept { deallocate(block); }
};

}  // namespace rondo::detail
