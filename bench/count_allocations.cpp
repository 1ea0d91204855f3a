#include "count_allocations.hpp"

#include <cstdlib>
#include <new>
#include <rondo/detail/allocator.hpp>

namespace {

thread_local std::uint64_t calls_of_new = 0;

}  // namespace

std::uint64_t bench::allocations() noexcept { return calls_of_new + rondo::detail::allocation_count(); }

[[gnu::noinline]] void* operator new(std::size_t size) {
  ++calls_of_new;
  if (void* block = std::malloc(size)) return block;
  throw std::bad_alloc();
}
[[gnu::noinline]] void operator delete(void* block) noexcept { std::free(block); }
[[gnu::noinline]] void operator delete(void* block, std::size_t /*size*/) noexcept { std::free(block); }
