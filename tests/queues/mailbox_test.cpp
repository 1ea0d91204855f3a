#include <gtest/gtest.h>

#include <array>
#include <atomic>
#include <rondo/detail/mailbox.hpp>
#include <thread>
#include <vector>

#include "support/eventually.hpp"
#include "support/settings.hpp"

namespace rondo::detail {
namespace {

struct CountingAlarm final : Alarm {
  void ring() noexcept override { ++rings; }
  std::atomic<int> rings = 0;
};

struct IdleNotice final : Notice {
  using Notice::Notice;
  void on_notice() override {}
};

void run_all_mail(Mailbox& mailbox) {
  std::array<Task, 7> batch;
  while (mailbox.has_mail()) {
    for (Task& task : std::span(batch).first(mailbox.take(batch))) Task(std::move(task))();
  }
}

}  // namespace

TEST(Mailbox, KeepsEachSendersOrderAndAlwaysSaysThatMailIsLeft) {
  constexpr int count = 20'000;
  const auto mailbox = std::make_shared<Mailbox>();
  std::array<int, 3> next{};
  int out_of_order = 0;
  std::vector<std::jthread> senders;
  senders.reserve(next.size());
  for (int& expected : next) {
    senders.emplace_back([&] {
      for (int number = 0; number < count; ++number) {
        mailbox->post([&, number] { out_of_order += expected++ != number ? 1 : 0; });
      }
    });
  }
  while (next != std::array{count, count, count}) {
    run_all_mail(*mailbox);
    std::this_thread::yield();
  }
  EXPECT_EQ(out_of_order, 0);
}

TEST(Mailbox, RingsOnceAndOnlyForAnOwnerThatSleeps) {
  const auto mailbox = std::make_shared<Mailbox>();
  CountingAlarm alarm;
  mailbox->post([] {});
  EXPECT_FALSE(mailbox->try_sleep(alarm));
  run_all_mail(*mailbox);
  ASSERT_TRUE(mailbox->try_sleep(alarm));
  EXPECT_EQ(alarm.rings, 0);
  mailbox->post([] {});
  mailbox->wake();
  EXPECT_EQ(alarm.rings, 1);
}

// A loop's own sleep is bounded, which would turn a lost wake-up into a mere delay. This owner's is not.
TEST(Mailbox, APostThatRacesWithSleepEitherPreventsItOrRings) {
  using rondo::testing::eventually;
  const int count = rondo::testing::stress_size(4000);
  const auto mailbox = std::make_shared<Mailbox>();
  CountingAlarm alarm;
  std::atomic<int> arrived = 0;
  const std::jthread sender([&] {
    for (int number = 0; number < count; ++number) {
      ASSERT_TRUE(eventually([&] { return arrived == number; }));
      mailbox->post([&] { ++arrived; });
    }
  });
  for (int round = 0; arrived != count; ++round) {
    for (int pause = 0; pause < round % 40; ++pause) cpu_relax();
    const int rings_before = alarm.rings;
    if (mailbox->try_sleep(alarm)) {
      ASSERT_TRUE(eventually([&] { return alarm.rings != rings_before; }));
      mailbox->end_sleep();
    }
    run_all_mail(*mailbox);
  }
}

TEST(Mailbox, ClosesGentlyOnlyWhenEmptyAndThenLeavesARefusedTaskAlone) {
  const auto mailbox = std::make_shared<Mailbox>();
  for (int count = 0; count < 3; ++count) mailbox->post([] {});
  std::array<Task, 2> batch;
  EXPECT_EQ(mailbox->take(batch), 2U);
  EXPECT_FALSE(mailbox->try_close());
  EXPECT_EQ(mailbox->take(batch), 1U);
  EXPECT_TRUE(mailbox->try_close());
  Task refused = [] {};
  EXPECT_FALSE(mailbox->post(std::move(refused)));
  EXPECT_TRUE(refused);  // NOLINT(bugprone-use-after-move)
}

TEST(Mailbox, DiscardDestroysTasksAndASenderForgetsClosedMailboxes) {
  const auto witness = std::make_shared<int>();
  std::weak_ptr<Mailbox> first;
  for (int round = 0; round < 100; ++round) {
    const auto mailbox = std::make_shared<Mailbox>();
    if (round == 0) first = mailbox;
    mailbox->post([witness] {});
    mailbox->discard();
    EXPECT_EQ(witness.use_count(), 1);
  }
  EXPECT_TRUE(first.expired());
}

TEST(Mailbox, NoticesComeInOrderAndWakesBeforeALookCountAsOne) {
  const auto mailbox = std::make_shared<Mailbox>();
  const std::array notices{make_ref<IdleNotice>(mailbox), make_ref<IdleNotice>(mailbox)};
  std::array<Task, 1> batch;
  for (int round = 0; round < 2; ++round) {
    for (const std::size_t index : {0U, 1U, 0U}) notices.at(index)->wake();
    mailbox->take(batch);
    for (const auto& notice : notices) {
      EXPECT_TRUE(mailbox->has_mail());
      EXPECT_EQ(mailbox->next_notice().get(), notice.get());
    }
    EXPECT_FALSE(mailbox->has_mail());
  }
}

}  // namespace rondo::detail
