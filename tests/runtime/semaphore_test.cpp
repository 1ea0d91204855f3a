#include <algorithm>
#include <rondo/cancellation.hpp>
#include <rondo/loop.hpp>
#include <rondo/loop_handle.hpp>
#include <rondo/semaphore.hpp>
#include <thread>

#include "support/support.hpp"

namespace rondo::testing {

TEST(Semaphores, LetInNoMoreThanTheirCountInTheOrderOfTheCalls) {
  std::vector<int> order;
  int inside = 0;
  int most_inside = 0;
  const auto task = [&](Semaphore limit, int number) -> Promise<void> {
    const auto permit = co_await limit.acquire();
    order.push_back(number);
    most_inside = std::max(most_inside, ++inside);
    co_await sleep_for(1s * (10 - number));
    --inside;
  };
  const auto main = [&] {
    const Semaphore limit(3);
    for (int number = 0; number < 8; ++number) task(limit, number);
  };
  block_on(main, virtual_time());
  EXPECT_EQ(order, (std::vector{0, 1, 2, 3, 4, 5, 6, 7}));
  EXPECT_EQ(most_inside, 3);
}

TEST(Semaphores, APermitGoesBackOnceAndToTheFirstWaiter) {
  block_on([]() -> Promise<void> {
    const Semaphore limit(1);
    Semaphore::Permit permit = co_await limit.acquire();
    const auto waiting = limit.acquire();
    permit.release();
    permit.release();
    EXPECT_FALSE(permit);
    EXPECT_FALSE(limit.try_acquire());

    permit = co_await waiting;
    EXPECT_EQ(limit.available(), 0);
    permit = {};
    EXPECT_EQ(limit.available(), 1);
    EXPECT_TRUE(limit.try_acquire());
  });
}

TEST(Semaphores, ACancelledWaitTakesNoPermit) {
  block_on([]() -> Promise<void> {
    const Semaphore limit(1);
    const std::stop_source stop;
    Semaphore::Permit held = co_await limit.acquire();
    const auto cancelled = limit.acquire(stop.get_token());
    const auto next = limit.acquire();
    stop.request_stop();
    held.release();
    EXPECT_EQ(code_of(co_await cancelled.settled()), errc::cancelled);
    co_await next;
    EXPECT_EQ(code_of(co_await limit.acquire(stop.get_token()).settled()), errc::cancelled);
    EXPECT_EQ(limit.available(), 1);
  });
}

TEST(Semaphores, WaitsThatWereDroppedPassThePermitOn) {
  const std::size_t available = block_on([] {
    const Semaphore limit(1);
    auto held = limit.try_acquire();
    for (int wait = 0; wait < 100'000; ++wait) std::ignore = limit.acquire();
    held.reset();
    return limit.available();
  });
  EXPECT_EQ(available, 1);
}

TEST(Semaphores, AnotherThreadMayDropAPermitButNotTakeOne) {
  block_on([]() -> Promise<void> {
    const Semaphore limit(1);
    const KeepAlive alive = keep_alive();
    const std::jthread other([limit, permit = limit.try_acquire()]() mutable {
      EXPECT_EQ(code_of(failure_of([&] { return limit.acquire(); })), errc::wrong_thread);
      permit.reset();
    });
    EXPECT_TRUE(co_await limit.acquire());
  });
}

TEST(Semaphores, WaitersKeepNoLoopAliveAndAPermitMayOutliveIt) {
  std::optional<Semaphore::Permit> permit;
  const auto capture = std::make_shared<int>();
  const int code = run([&] {
    const Semaphore limit(1);
    permit = limit.try_acquire();
    limit.acquire().then([limit, capture](Semaphore::Permit) { ADD_FAILURE(); });
  });
  EXPECT_EQ(code, 0);
  EXPECT_EQ(capture.use_count(), 1);
  permit.reset();
}

TEST(Semaphores, NeedALoopAndAPermit) {
  EXPECT_EQ(code_of(failure_of([] { return Semaphore(1); })), errc::no_loop);
  for (const int permits : {0, -1}) {
    EXPECT_EQ(code_of(failure_of([=] { block_on([=] { Semaphore{permits}; }); })), std::errc::invalid_argument);
  }
}

}  // namespace rondo::testing
