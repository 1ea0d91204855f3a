#include <gtest/gtest.h>

#include <cstring>
#include <rondo/detail/allocator.hpp>
#include <thread>
#include <vector>

namespace rondo::detail {

TEST(Allocator, EachSizeGetsTheSmallestClassThatHoldsIt) {
  for (std::size_t size = 1; size <= SizeClass::limit; ++size) {
    const std::size_t index = SizeClass::of(size);
    ASSERT_LT(index, SizeClass::count);
    ASSERT_GE(SizeClass::bytes(index), size);
    ASSERT_TRUE(index == 0 || SizeClass::bytes(index - 1) < size) << size;
  }
}

TEST(Allocator, BlocksAreAlignedAndMayBeFreedAfterTheirThreadHasEnded) {
  std::vector<std::pair<void*, std::size_t>> blocks;
  std::thread([&] {
    for (std::size_t size = 1; size < 2 * SizeClass::limit; size += 37) blocks.emplace_back(allocate_block(size), size);
  }).join();
  for (const auto& [block, size] : blocks) {
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(block) % block_alignment, 0U);
    std::memset(block, 0, size);
    free_block(block, size);
  }
}

TEST(Allocator, ReusesBlocksWhileTheCacheIsOpenAndGivesThemBackAfterwards) {
  constexpr std::size_t size = 200;
  const auto allocations_for_a_hundred = [] {
    const auto before = allocation_count();
    for (int round = 0; round < 100; ++round) free_block(allocate_block(size), size);
    return allocation_count() - before;
  };
  EXPECT_EQ(allocations_for_a_hundred(), 100U);
  open_block_cache();
  if (free_lists[0].top->room == 0) GTEST_SKIP() << "the system allocator has no cache";
  EXPECT_EQ(allocations_for_a_hundred(), 1U);
  release_idle_memory();
  EXPECT_EQ(allocations_for_a_hundred(), 1U);

  const std::size_t heap_before = thread_heap_size();
  std::vector<void*> burst(20'000);
  for (void*& block : burst) block = allocate_block(size);
  EXPECT_GE(thread_heap_size(), heap_before + (burst.size() * size / 2));
  for (void* block : burst) free_block(block, size);
  EXPECT_LT(thread_heap_size(), heap_before + (burst.size() * size / 4)) << "the cache has no bound";

  close_block_cache();
  EXPECT_EQ(allocations_for_a_hundred(), 100U);
}

}  // namespace rondo::detail
