// The queues with one writer: ChannelQueue and ClaimQueue.
#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <rondo/detail/channel_queue.hpp>
#include <rondo/detail/claim_queue.hpp>
#include <thread>
#include <vector>

#include "support/settings.hpp"

namespace rondo::detail {

TEST(ChannelQueue, CarriesEveryElementAcrossThreadsInOrder) {
  const int count = rondo::testing::stress_size(100'000);
  ChannelQueue<std::unique_ptr<int>> queue;
  const std::jthread writer([&] {
    for (int number = 0; number < count; ++number) queue.push(std::make_unique<int>(number));
  });
  for (int number = 0; number < count; ++number) {
    while (queue.readable() == 0) std::this_thread::yield();
    ASSERT_EQ(*queue.front(), number);
    queue.pop_front();
  }
}

TEST(ChannelQueue, KnowsItsBacklogThroughBurstsOfAnySize) {
  ChannelQueue<std::size_t> queue;
  std::mt19937 random(1);
  std::size_t written = 0;
  std::size_t read = 0;
  for (int burst = 0; burst < 200; ++burst) {
    const std::size_t longest = std::size_t{2} << (random() % 12);
    for (std::size_t left = random() % longest; left > 0; --left) queue.push(written++);
    for (std::size_t left = random() % (2 * longest); left > 0 && queue.readable() != 0; --left) {
      ASSERT_EQ(queue.front(), read++);
      queue.pop_front();
    }
    ASSERT_FALSE(queue.holds_fewer_than(written - read));
    ASSERT_TRUE(queue.holds_fewer_than(written - read + 1));
  }
}

TEST(ChannelQueue, AllocatesNeitherWhenUnusedNorForASteadyFlow) {
  const auto before = allocation_count();
  ChannelQueue<int> queue;
  EXPECT_EQ(queue.readable(), 0U);
  EXPECT_EQ(allocation_count(), before);
  for (int number = 0; number < 10'000; ++number) {
    queue.push(number);
    queue.clear();
  }
  EXPECT_LE(allocation_count() - before, 2U);
}

TEST(ChannelQueue, IsUnchangedByAFailedPushAndDestroysWhatIsUnread) {
  const auto witness = std::make_shared<int>();
  {
    ChannelQueue<std::shared_ptr<int>> queue;
    for (int count = 0; count < 100; ++count) {
      EXPECT_THROW(queue.push(std::weak_ptr<int>()), std::bad_weak_ptr);
      queue.push(witness);
    }
    EXPECT_EQ(queue.readable(), 100U);
  }
  EXPECT_EQ(witness.use_count(), 1);
}

TEST(ClaimQueue, KeepsOrderWhileItGrowsAndStopsWhereTheReaderLooked) {
  std::vector<int> elements(20);
  ClaimQueue<int> queue(2);
  queue.push(&elements.front());
  const std::uint64_t early_end = queue.look();
  for (std::size_t index = 1; index < elements.size(); ++index) queue.push(&elements[index]);
  EXPECT_EQ(queue.claim(early_end), &elements.front());
  EXPECT_EQ(queue.claim(early_end), nullptr);
  EXPECT_EQ(queue.size(), elements.size() - 1);
  for (std::size_t index = 1; index < elements.size(); ++index) EXPECT_EQ(queue.claim(queue.look()), &elements[index]);
  EXPECT_EQ(queue.claim(queue.look()), nullptr);
}

TEST(ClaimQueue, GivesEachElementToExactlyOneReader) {
  std::vector<int> claims(rondo::testing::stress_size(100'000));
  ClaimQueue<int> queue(2);
  const auto read = [&] {
    for (std::uint64_t end = 0; end != claims.size(); std::this_thread::yield()) {
      end = queue.look();
      while (int* element = queue.claim(end)) ++*element;
    }
  };
  {
    const std::array readers{std::jthread(read), std::jthread(read), std::jthread(read)};
    for (int& element : claims) queue.push(&element);
  }
  EXPECT_EQ(std::ranges::count(claims, 1), std::ssize(claims));
}

}  // namespace rondo::detail
