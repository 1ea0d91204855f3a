// What the sweeps do not reach: the limits of what is set aside for a lack of memory.
#include <fcntl.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <array>
#include <latch>
#include <rondo/detail/platform.hpp>
#include <rondo/detail/spare_places.hpp>
#include <rondo/rondo.hpp>
#include <thread>
#include <vector>

#include "injection.hpp"
#include "support/own_loopback.hpp"
#include "support/support.hpp"

namespace rondo::chaos {
namespace {

// While it lives, no thread has any memory.
struct Famine : detail::Pinned {
  Famine() { arm(Fault::memory, 0); }
  ~Famine() { EXPECT_TRUE(disarm()) << "nothing asked for memory"; }
};

TEST(NoMemory, NewsBeyondTheSparePlacesWaitsForTheLoop) {
  std::optional<Famine> famine;
  std::latch is_starving(1);
  std::jthread dropper;
  const int code = run([&] {
    std::vector<KeepAlive> holds(4 * detail::SparePlaces::count);
    for (KeepAlive& hold : holds) hold = keep_alive();
    dropper = std::jthread([&is_starving, holds = std::move(holds)]() mutable {
      is_starving.wait();
      holds.clear();
    });
    famine.emplace();
    is_starving.count_down();
  });
  famine.reset();
  EXPECT_EQ(code, 0);
}

// Lets go of a loop's resolver only once that loop takes no more posts.
struct LateDropper {
  ~LateDropper() {
    while (!detail::link_of(owner)->is_closed()) std::this_thread::yield();
  }
  LoopHandle owner;
  Resolver<void> resolver;
};

TEST(NoMemory, AnEndingLoopJoinsWorkersThatDropItsHandles) {
  std::optional<Famine> famine;
  const auto hand_over = [&]() -> Promise<void> {
    const auto worker = start_worker<int, int>([](Port<int, int>& parent) { parent.on_message([](int) {}); });
    PromiseAndResolver<void> owed = make_promise();
    owed.promise.mark_handled();
    worker.handle().post([owner = this_loop(), resolver = std::move(owed.resolver)]() mutable {
      loop_local<LateDropper>().owner = owner;
      loop_local<LateDropper>().resolver = std::move(resolver);
    });
    const Promise<void> has_it = worker.handle().call([] {});
    co_await has_it;
    famine.emplace();
    exit_loop(7);
  };
  const int code = run(hand_over);
  famine.reset();
  EXPECT_EQ(code, 7);
}

// Gives how many of `count` tasks ran, and checks how the loop ended.
std::size_t tasks_run(std::size_t count, void (*queue)(detail::Task), bool loop_survives) {
  std::size_t ran = 0;
  bool ran_out = false;
  try {
    block_on([&] {
      arm(Fault::memory, 0);
      for (std::size_t index = 0; index < count; ++index) queue([&ran] { ++ran; });
    });
  } catch (const std::bad_alloc&) {
    ran_out = true;
  }
  disarm();
  EXPECT_NE(ran_out, loop_survives);
  return ran;
}

TEST(NoMemory, ALoopThatCannotHoldItsOwnNewsFails) {
  const auto post = [](detail::Task task) { detail::post_surely(this_loop(), std::move(task)); };
  EXPECT_EQ(tasks_run(32, post, true), 32U);
  EXPECT_EQ(tasks_run(33, post, false), 0U);

  const auto defer = [](detail::Task task) { detail::defer_to_close_phase(std::move(task), {}); };
  EXPECT_EQ(tasks_run(62, defer, true), 62U);
  EXPECT_EQ(tasks_run(1000, defer, false), 0U);
}

// An attempt that went on would be refused with nobody to hear it, and so end the loop.
TEST(NoMemory, AConnectThatFailsLeavesNoAttemptBehind) {
  const std::stop_source stop;
  bool struck = true;
  for (std::size_t point = 0; struck; ++point) {
    const int code = run([&] {
      const std::uint16_t closed_port = net::bind(testing::own_loopback, 0, 1).front().address().port;
      net::connect(testing::own_loopback, closed_port, stop.get_token()).mark_handled();
      arm(Fault::allocation, point);  // the attempt begins in a microtask
    });
    struck = disarm();
    EXPECT_EQ(code, 0) << "point " << point;
  }
}

TEST(NoMemory, ManyFailuresShareOneException) {
  const Famine famine;
  const std::exception_ptr first = detail::cancellation_of("a wait");
  const bool is_shared = detail::is_bad_alloc(first) && first == detail::cancellation_of("another");
  const Shelter shelter;
  EXPECT_TRUE(is_shared);
}

TEST(NoMemory, AGroupCanBeJoinedAfterASpawnHasFailed) {
  bool has_started = false;
  block_on([&] {
    TaskGroup group;
    bool was_refused = false;
    try {
      const Famine famine;
      group.spawn([&] { has_started = true; });
    } catch (const std::bad_alloc&) {
      was_refused = true;
    }
    EXPECT_TRUE(was_refused);
    return group.join();
  });
  EXPECT_FALSE(has_started);
}

// The callback is blocked until the report has come.
TEST(NoMemory, AStallIsStillReported) {
  std::array<int, 2> pipe{};
  ASSERT_EQ(pipe2(pipe.data(), O_CLOEXEC), 0);
  const int usual_stderr = dup(STDERR_FILENO);
  std::array<char, 256> report{};
  const auto stall = [&] {
    const Famine famine;
    dup2(pipe[1], STDERR_FILENO);
    std::ignore = read(pipe[0], report.data(), report.size() - 1);
    dup2(usual_stderr, STDERR_FILENO);
  };
  run(stall, {.name = "a name that needs memory to copy", .stall_limit = std::chrono::milliseconds(200)});
  for (const int descriptor : {pipe[0], pipe[1], usual_stderr}) close(descriptor);
  EXPECT_TRUE(testing::mentions(report.data(), "is blocked")) << report.data();
}

}  // namespace
}  // namespace rondo::chaos
