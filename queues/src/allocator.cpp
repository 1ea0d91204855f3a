#include <sys/mman.h>

#include <array>
#include <rondo/detail/allocator.hpp>

#include "heap.hpp"

namespace rondo::detail {
namespace {

constexpr std::size_t cached_bytes_per_class = std::size_t{256} * 1024;

constexpr auto open_list_ends = [] {
  std::array<FreeBlock, SizeClass::count> ends{};
  for (std::size_t index = 0; index < SizeClass::count; ++index) {
    ends[index].room = cached_bytes_per_class / SizeClass::bytes(index);
  }
  return ends;
}();

[[gnu::tls_model("initial-exec")]] constinit thread_local std::uint64_t allocations = 0;

void empty_free_lists() noexcept {
  for (std::size_t index = 0; index < SizeClass::count; ++index) {
    while (free_lists[index].top->next != nullptr) heap::free(allocate_block(SizeClass::bytes(index)));
  }
}

}  // namespace

void* allocate(std::size_t size, std::size_t alignment) {
  ++allocations;
  void* block = heap::allocate(size, alignment);
  if (block == nullptr) throw std::bad_alloc();
  return block;
}

void deallocate(void* block) noexcept { heap::free(block); }

void* map_pages(std::size_t size) {
  void* pages = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
  if (pages == MAP_FAILED) throw std::bad_alloc();
  return pages;
}

void unmap_pages(void* pages, std::size_t size) noexcept { munmap(pages, size); }

void free_any_block(void* block, std::size_t size) noexcept { free_block(block, size); }

std::uint64_t allocation_count() noexcept { return allocations; }

std::size_t thread_heap_size() noexcept { return heap::size(); }

void release_idle_memory() noexcept {
  empty_free_lists();
  heap::collect();
}

void open_block_cache() noexcept {
  if (!heap::may_cache_blocks) return;
  for (std::size_t index = 0; index < SizeClass::count; ++index) free_lists[index].top = &open_list_ends[index];
}

void close_block_cache() noexcept {
  empty_free_lists();
  for (FreeList& list : free_lists) list.top = &no_room;
}

}  // namespace rondo::detail
