// What channels and workers cost, and that they give it back.
#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <array>
#include <filesystem>
#include <fstream>
#include <rondo/loop_thread.hpp>

#include "helpers.hpp"

namespace rondo::testing {
namespace {

using Page = std::array<char, 4096>;
using PagePort = Port<Page, Page>;

constexpr std::size_t megabyte = std::size_t{1} << 20U;

std::size_t resident_bytes() {
  std::size_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  return pages * static_cast<std::size_t>(getpagesize());
}

std::ptrdiff_t entries_in(const char* folder) {
  return std::distance(std::filesystem::directory_iterator(folder), std::filesystem::directory_iterator());
}

// For what the kernel or an idle loop does in its own time.
template <class Condition>
bool comes_true(Condition condition) {
  for (int look = 0; look < 2000 && !condition(); ++look) std::this_thread::sleep_for(10ms);
  return condition();
}

class Memory : public ::testing::Test {
  void SetUp() override {
    if (system_allocator) GTEST_SKIP() << "the system allocator has no figure for one thread's heap";
  }
};

TEST_F(Memory, AnUnusedChannelCostsUnderAKilobyte) {
  std::vector<std::pair<PagePort, PagePort>> channels(10'000);
  const std::size_t before = heap_size();
  for (auto& channel : channels) channel = make_channel<Page>();
  const std::size_t each = (heap_size() - before) / channels.size();
  EXPECT_GT(each, 0U);
  EXPECT_LT(each, 1000U);
}

TEST_F(Memory, SendKeepsItLevelAndABurstIsGivenBack) {
  block_on([]() -> Promise<void> {
    const auto channel = make_channel<Page>({.capacity = 64});
    const Page page{};
    const std::size_t before = heap_size();
    for (int sent = 0; sent < 10'000; ++sent) channel.first.post(page);
    EXPECT_GT(heap_size(), before + (39 * megabyte));
    for (int received = 0; received < 10'000; ++received) co_await channel.second.receive();
    EXPECT_LT(heap_size(), before + megabyte);

    channel.second.on_message([](const Page&) { return yield(); });
    for (int sent = 0; sent < 10'000; ++sent) co_await channel.first.send(page);
    EXPECT_LT(heap_size(), before + (2 * megabyte));
  });
}

TEST_F(Memory, PostHasALimitAndItsBurstIsGivenBack) {
  const std::size_t before = resident_bytes();
  std::size_t posted = 0;
  std::size_t ran = 0;
  block_on([&]() -> Promise<void> {
    const std::exception_ptr refusal = failure_of([&] {
      for (const LoopHandle loop = this_loop(); posted < 9'000'000; ++posted) loop.post([&ran] { ++ran; });
    });
    EXPECT_EQ(code_of(refusal), errc::queue_full);
    while (ran != posted) co_await yield();
    EXPECT_LT(resident_bytes(), before + (64 * megabyte));
  });
  EXPECT_EQ(posted, 8'388'608U);
}

std::size_t stack_size_here() {
  pthread_attr_t attributes;
  pthread_getattr_np(pthread_self(), &attributes);
  std::size_t size = 0;
  pthread_attr_getstacksize(&attributes, &size);
  pthread_attr_destroy(&attributes);
  return size;
}

LOOP_TEST(Resources, ThreadsGetEightMebibytesOfStackOrWhatIsAskedFor) {
  pthread_attr_t as_if_unlimited;
  pthread_attr_init(&as_if_unlimited);
  pthread_attr_setstacksize(&as_if_unlimited, 2 * megabyte);
  pthread_setattr_default_np(&as_if_unlimited);
  pthread_attr_destroy(&as_if_unlimited);
  EXPECT_GE(co_await pool_of(1).run(stack_size_here), 8 * megabyte);

  const LoopOptions deep{.stack_size = 64 * megabyte};
  const auto worker = start_worker<int, int>({.loop = deep}, echo);
  const LoopThread thread(deep);
  const Pool pool({.workers = 1, .loop = deep});
  EXPECT_GE(co_await worker.handle().call(stack_size_here), 64 * megabyte);
  EXPECT_GE(co_await thread.handle().call(stack_size_here), 64 * megabyte);
  EXPECT_GE(co_await pool.run(stack_size_here), 64 * megabyte);
}

void fill_port(PagePort& parent, int pages) {
  for (int sent = 0; sent < pages; ++sent) parent.post(Page());
  parent.on_message([](const Page&) {});
}

TEST_F(Memory, EachWorkerHasItsOwnHeapAndReturnsItWhenIdle) {
  block_on([]() -> Promise<void> {
    const std::size_t own = heap_size();
    const std::size_t resident = resident_bytes();
    const auto small = start_worker<Page, Page>(fill_port, 0);
    const auto large = start_worker<Page, Page>(fill_port, 60'000);
    const std::size_t large_size = co_await large.heap_size();
    const std::size_t small_size = co_await small.heap_size();
    EXPECT_GT(large_size, 234 * megabyte);
    EXPECT_LT(small_size, megabyte);
    EXPECT_LT(heap_size(), own + megabyte);
    EXPECT_GT(resident_bytes(), resident + (200 * megabyte));

    // Freed here after the worker has gone idle, the pages are still its to give back. mimalloc 2.0 keeps the few
    // 32 MB segments in which something is still in use.
    co_await sleep_for(150ms);
    for (int received = 0; received < 60'000; ++received) co_await large.receive();
    EXPECT_TRUE(comes_true([&] { return resident_bytes() < resident + (100 * megabyte); }));
  });
}

Promise<void> churn_workers(int count) {
  const auto leave_buffer = [](Port<std::string, int>& parent) { parent.post(std::string(100'000, 'x')); };
  for (int started = 0; started < count; ++started) {
    const auto worker = start_worker<int, std::string>(leave_buffer);
    co_await worker.exited();
    const std::optional<std::string> buffer = co_await worker.receive();
    EXPECT_EQ(buffer->back(), 'x');
  }
}

LOOP_TEST(Resources, WorkersThatHaveEndedLeaveNoBytesDescriptorsOrThreads) {
  co_await churn_workers(20);
  const std::size_t resident = resident_bytes();
  const auto descriptors = entries_in("/proc/self/fd");
  const auto threads = entries_in("/proc/self/task");
  co_await churn_workers(system_allocator ? 100 : 2000);
  EXPECT_EQ(entries_in("/proc/self/fd"), descriptors);
  EXPECT_TRUE(comes_true([&] { return entries_in("/proc/self/task") <= threads; }));
  if (!system_allocator) {
    EXPECT_LT(resident_bytes(), resident + (16 * megabyte));
  }
}

Promise<std::chrono::nanoseconds> cpu_time_of_busy_channel() {
  const auto channel = int_channel();
  co_await turns(3);
  const auto began = thread_cpu_time();
  for (int trip = 0; trip < 5000; ++trip) {
    const auto waiting = channel.second.receive();
    channel.first.post(trip);
    co_await waiting;
  }
  co_return thread_cpu_time() - began;
}

LOOP_TEST(Resources, QuietChannelsDoNotSlowABusyOne) {
  const auto alone = co_await cpu_time_of_busy_channel();
  std::vector<std::pair<IntPort, IntPort>> quiet(system_allocator ? 10'000 : 100'000);
  int heard = 0;
  for (auto& channel : quiet) {
    channel = int_channel();
    channel.second.on_message([&heard](int) { ++heard; });
  }
  const auto crowded = co_await cpu_time_of_busy_channel();
  EXPECT_LT(crowded, (4 * alone) + 20ms);
  quiet[quiet.size() / 2].first.post(0);
  co_await turns(2);
  EXPECT_EQ(heard, 1);
}

// Leaves the process `spare` more descriptors.
class DescriptorLimit {
 public:
  explicit DescriptorLimit(int spare) {
    getrlimit(RLIMIT_NOFILE, &usual_);
    const int lowest_free = open("/dev/null", O_RDONLY);
    close(lowest_free);
    const rlimit tight{.rlim_cur = static_cast<rlim_t>(lowest_free + spare), .rlim_max = usual_.rlim_max};
    setrlimit(RLIMIT_NOFILE, &tight);
  }
  ~DescriptorLimit() { setrlimit(RLIMIT_NOFILE, &usual_); }

 private:
  rlimit usual_{};
};

Promise<void> start_workers_at_the_limit() {
  const auto descriptors = entries_in("/proc/self/fd");
  for (int spare = 0; spare < 4; ++spare) {
    std::optional<DescriptorLimit> limit(spare);
    const auto worker = start_worker<int, int>(echo);
    const std::exception_ptr failure = co_await rejection_of(worker.receive());
    co_await expect_value(worker.exited(), 1);
    limit.reset();
    EXPECT_EQ(code_of(failure), std::errc::too_many_files_open);
  }
  EXPECT_EQ(entries_in("/proc/self/fd"), descriptors);
  co_await churn_workers(1);
}

Promise<void> start_pool_at_the_limit() {
  std::optional<DescriptorLimit> limit(2);
  const Pool pool = pool_of(1);
  const std::exception_ptr failure = co_await rejection_of(pool.run(twice, 1));
  limit.reset();
  EXPECT_EQ(code_of(failure), std::errc::too_many_files_open);
  co_await rejection_of(pool.run(twice, 1));  // it may meet an attempt that began at the limit
  co_await expect_value(pool.run(twice, 1), 2);
}

class OutOfDescriptors : public ::testing::Test {
  void SetUp() override {
    if (system_allocator) GTEST_SKIP() << "the sanitizers need descriptors of their own";
  }
};

TEST_F(OutOfDescriptors, AWorkerFailsClearlyAndLaterOnesStart) { block_on(start_workers_at_the_limit); }
TEST_F(OutOfDescriptors, APoolFailsItsJobsAndThenRecovers) { block_on(start_pool_at_the_limit); }

}  // namespace
}  // namespace rondo::testing
