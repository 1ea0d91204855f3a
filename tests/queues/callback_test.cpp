#include <gtest/gtest.h>

#include <array>
#include <memory>
#include <rondo/detail/callback.hpp>

namespace rondo::detail {

TEST(Callback, PassesMoveOnlyArgumentsAndKeepsItsState) {
  Callback<int(std::unique_ptr<int>)> add = [sum = 0](std::unique_ptr<int> box) mutable { return sum += *box; };
  add(std::make_unique<int>(1));
  auto moved = std::move(add);
  EXPECT_EQ(moved(std::make_unique<int>(2)), 3);
  EXPECT_FALSE(add);  // NOLINT(bugprone-use-after-move)
}

TEST(Callback, AllocatesOnlyForCapturesThatDoNotFit) {
  const auto before = allocation_count();
  const Task fitting = [bytes = std::array<char, Task::inline_size>{}] { return bytes[0]; };
  EXPECT_EQ(allocation_count(), before);
  const Task larger = [bytes = std::array<char, Task::inline_size + 1>{}] { return bytes[0]; };
  EXPECT_EQ(allocation_count(), before + 1);
}

TEST(Callback, DestroysItsCapturesOnceInlineOrBoxed) {
  const auto witness = std::make_shared<int>();
  Task small = [copy = witness] {};
  Task large = [copy = witness, bytes = std::array<char, 100>{}] { return bytes[0]; };
  std::swap(small, large);
  EXPECT_EQ(witness.use_count(), 3);
  small = std::move(large);
  EXPECT_EQ(witness.use_count(), 2);
  small.reset();
  EXPECT_EQ(witness.use_count(), 1);
}

TEST(Callback, AlignsOverAlignedCaptures) {
  struct alignas(128) Wide {
    std::uintptr_t operator()() const { return reinterpret_cast<std::uintptr_t>(this); }
  };
  Callback<std::uintptr_t()> address = Wide();
  EXPECT_EQ(address() % 128, 0U);
}

}  // namespace rondo::detail
