#include <mimalloc.h>

#include <rondo/detail/allocator.hpp>

#include "heap.hpp"

namespace rondo::detail::heap {

const bool may_cache_blocks = true;

#ifdef RONDO_MIMALLOC_HAS_THEAP
// mimalloc 3 takes full pages off a thread's heap, where size() would miss them. The option that stops this is
// read when a thread's heap is made, so the thread that loads Rondo gets a new one.
[[gnu::constructor]] static void keep_full_pages() {
  mi_option_set_default(mi_option_page_full_retain, -1);
  mi_theap_set_default(mi_heap_theap(mi_heap_new()));
}
#endif

void* allocate(std::size_t size, std::size_t alignment) noexcept {
  // mimalloc aligns to 16 only the sizes that are multiples of it.
  return alignment <= block_alignment ? mi_malloc((size + block_alignment - 1) & ~(block_alignment - 1))
                                      : mi_malloc_aligned(size, alignment);
}

void free(void* block) noexcept { mi_free(block); }

void collect() noexcept { mi_collect(true); }

std::size_t size() noexcept {
  const auto add_area = [](const mi_heap_t*, const mi_heap_area_t* area, void*, std::size_t, void* total) {
    *static_cast<std::size_t*>(total) += area->used * area->block_size;
    return true;
  };
  mi_collect(false);  // blocks freed by other threads count as used until they are taken back
  std::size_t total = 0;
#ifdef RONDO_MIMALLOC_HAS_THEAP
  mi_theap_visit_blocks(mi_theap_get_default(), false, add_area, &total);
#else
  mi_heap_visit_blocks(mi_heap_get_default(), false, add_area, &total);
#endif
  return total;
}

}  // namespace rondo::detail::heap
