// Memory really runs out, under a limit on the address space, with the allocator that a default build has.
#include <sys/resource.h>
#include <unistd.h>

#include <forward_list>
#include <fstream>

#include "helpers.hpp"

namespace rondo::testing {
namespace {

using Hoard = std::forward_list<std::unique_ptr<char[]>>;

Hoard take_all_memory() {
  std::size_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  const rlimit limit{.rlim_cur = pages * static_cast<rlim_t>(getpagesize()), .rlim_max = RLIM_INFINITY};
  setrlimit(RLIMIT_AS, &limit);
  Hoard hoard;
  for (std::size_t size = std::size_t{1} << 20U; size != 0;) {
    try {
      hoard.push_front(std::make_unique_for_overwrite<char[]>(size));
    } catch (const std::bad_alloc&) {
      size /= 2;
    }
  }
  return hoard;
}

// Gives how many were accepted.
int post_until_refused(const Worker<int, int>& worker) {
  const Hoard hoard = take_all_memory();
  int accepted = 0;
  try {
    while (worker.post(accepted)) ++accepted;
  } catch (const std::bad_alloc&) {
    return accepted;
  }
  return -1;
}

// It reads only once it is told to, so that the queue has to grow.
void echo_later(Port<int, int>& parent) {
  loop_local<detail::Task>() = [&parent, hold = keep_alive()] {
    parent.on_message([&parent](int number) { parent.post(number); });
  };
}

Promise<int> exhaust_and_go_on() {
  const auto worker = start_worker<int, int>(echo_later);
  co_await worker.handle().call([] {});
  worker.post(-1);
  const int accepted = post_until_refused(worker);
  if (accepted <= 0) co_return 2;
  co_await worker.handle().call([] { std::exchange(loop_local<detail::Task>(), {})(); });
  worker.post(accepted);
  for (int expected = -1; expected <= accepted; ++expected) {
    const std::optional<int> number = co_await worker.receive();
    if (number != expected) co_return 3;
  }
  worker.close();
  co_return co_await worker.exited();
}

TEST(Exhaustion, APostFailsAndNothingThatWasAcceptedIsLost) {
  if (system_allocator) GTEST_SKIP() << "a sanitizer needs memory of its own";
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(_exit(run(exhaust_and_go_on)), ::testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace rondo::testing
