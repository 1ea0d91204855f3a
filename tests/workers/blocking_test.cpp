// offload_blocking.
#include <filesystem>
#include <fstream>

#include "helpers.hpp"

namespace rondo::testing {
namespace {

constexpr int most_blocking_threads = 128;

std::ptrdiff_t count_blocking_threads() {
  return std::ranges::count_if(std::filesystem::directory_iterator("/proc/self/task"), [](const auto& task) {
    std::string name;
    std::getline(std::ifstream(task.path() / "comm"), name);
    return name == "rondo blocking";
  });
}

LOOP_TEST(Blocking, GivesResultsAndFailuresFromAThreadWithNoLoop) {
  co_await expect_value(offload_blocking([](std::unique_ptr<int> box) { return *box; }, std::make_unique<int>(4)), 4);
  EXPECT_TRUE(is_crash(co_await rejection_of(offload_blocking([] { throw Crash(); }))));
  co_await expect_rejection(offload_blocking(this_loop), errc::no_loop);
  EXPECT_EQ(count_blocking_threads(), 1);
}

LOOP_TEST(Blocking, BoundsItsThreadsAndItsQueueHoldsUpNoPoolAndGivesThreadsBack) {
  const Signal started;
  const Signal release;
  const Signal cancelled_runs;
  std::vector<Promise<void>> calls(most_blocking_threads);
  for (Promise<void>& call : calls) call = offload_blocking(hold_worker, started, release);
  started.wait(most_blocking_threads);
  co_await expect_value(offload(twice, 1), 2);

  std::stop_source stop;
  const auto cancelled = offload_blocking(stop.get_token(), [](Signal runs) { runs.raise(); }, cancelled_runs);
  for (int queued = 1; queued < 65'536; ++queued) calls.push_back(offload_blocking([] {}));
  auto box = std::make_unique<int>();
  co_await expect_rejection(offload_blocking([](std::unique_ptr<int>) {}, std::move(box)), errc::queue_full);
  EXPECT_NE(box, nullptr);  // NOLINT(bugprone-use-after-move)
  EXPECT_EQ(count_blocking_threads(), most_blocking_threads);
  stop.request_stop();
  co_await expect_rejection(cancelled, errc::cancelled);

  release.raise();
  co_await all(std::move(calls));
  EXPECT_EQ(cancelled_runs.count(), 0);
  while (count_blocking_threads() != 0) co_await sleep_for(50ms);
}

}  // namespace
}  // namespace rondo::testing
