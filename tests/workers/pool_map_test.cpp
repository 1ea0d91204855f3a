// Pool::map, reduce and for_each_chunk.
#include <list>
#include <ranges>
#include <rondo/shared_channel.hpp>
#include <rondo/stop.hpp>

#include "helpers.hpp"

namespace rondo::testing {
namespace {

LOOP_TEST(PoolMap, KeepsOrderWhenJobsFinishOutOfOrder) {
  const Pool pool = pool_of(2);
  const auto earlier_is_slower = [](int number) -> Promise<int> {
    co_await sleep_for(std::chrono::milliseconds(10 - number));
    co_return number;
  };
  co_await expect_value(pool.map(first_numbers(10), earlier_is_slower), first_numbers(10));
  co_await expect_value(pool.map(Numbers(), earlier_is_slower), Numbers());
}

LOOP_TEST(PoolMap, WaitsForRoomAndKeepsToTheBound) {
  const Pool pool = pool_of(1, 1);
  const Signal started;
  const Signal release;
  pool.run(hold_worker, started, release);
  started.wait();
  const auto first = pool.map(first_numbers(500), twice);
  const auto second = pool.map(first_numbers(5), twice);
  co_await sleep_for(3ms);
  EXPECT_EQ(pool.queued(), 1U);
  release.raise();
  const Numbers results = co_await first;
  for (int number = 0; number < 500; ++number) EXPECT_EQ(results.at(number), 2 * number);
  const Numbers others = co_await second;
  EXPECT_EQ(others, (Numbers{0, 2, 4, 6, 8}));
}

LOOP_TEST(PoolMap, MovesOutOfAContainerAndCopiesOutOfAView) {
  const Pool pool = pool_of(2);
  std::vector<std::unique_ptr<int>> boxes;
  boxes.push_back(std::make_unique<int>(0));
  co_await expect_value(pool.map(std::move(boxes), [](std::unique_ptr<int> box) { return *box; }), first_numbers(1));
  Log words = {"one", "three"};
  co_await pool.map(std::views::all(words), [](const std::string&) {});
  EXPECT_EQ(words, (Log{"one", "three"}));
}

LOOP_TEST(PoolMap, AFailureOrAStopEndsAnEndlessMap) {
  const Pool pool = pool_of(2);
  const auto fail_at_100 = [](int number) {
    if (number == 100) throw Crash();
  };
  const std::exception_ptr failure = co_await rejection_of(pool.map(std::views::iota(0), fail_at_100));
  EXPECT_TRUE(is_crash(failure));

  std::stop_source stop;
  const auto endless = pool.map(std::views::iota(101), fail_at_100, stop.get_token());
  co_await sleep_for(1ms);
  stop.request_stop();
  co_await expect_rejection(endless, errc::cancelled);
  EXPECT_EQ(pool.queued(), 0U);
}

LOOP_TEST(PoolMap, TakesAnyRangeAndGivesAnyType) {
  const Pool pool = pool_of(3);
  constexpr int count = 50'000;
  const Numbers numbers = first_numbers(count);
  const auto text_of = [](int number) { return std::to_string(number); };
  const auto texts = std::ranges::to<Log>(numbers | std::views::transform(text_of));
  co_await expect_value(pool.map(numbers, text_of), texts);
  co_await expect_value(pool.map(std::views::iota(0, count), text_of, {}), texts);
  co_await expect_value(pool.map(std::list(numbers.begin(), numbers.end()), text_of), texts);
  // This view may only be read on its own loop.
  const auto here = [loop = this_loop()](int) { return this_loop() == loop; };
  co_await expect_value(pool.map(numbers | std::views::filter(here), text_of), texts);
  co_await expect_value(pool.map(std::vector{true, false}, [](bool bit) { return !bit; }), std::vector{false, true});

  struct Fixed {
    const int number;
  };
  EXPECT_EQ((co_await pool.map(numbers, [](int number) { return Fixed{number}; })).back().number, count - 1);
}

LOOP_TEST(PoolMap, PassesTheTokenTheStateTheElementAndSharedArguments) {
  const Pool pool({.workers = 2}, [] { return 100L; });
  const auto look_up = [](const std::stop_token& token, long& state, int index, const Numbers& table) {
    return std::pair(token.stop_possible() ? state + table[index] : 0, reinterpret_cast<std::uintptr_t>(table.data()));
  };
  Numbers table{7, 8, 9};
  const auto address = reinterpret_cast<std::uintptr_t>(table.data());
  const std::stop_source stop;
  const auto results = co_await pool.map(first_numbers(3), look_up, std::move(table), stop.get_token());
  EXPECT_EQ(results, (std::vector{std::pair(107L, address), {108L, address}, {109L, address}}));
}

LOOP_TEST(PoolMap, SharesOutHeavyElementsAtEitherEnd) {
  const Pool pool = pool_of(2);
  constexpr int count = 20'000;
  const auto meet_if_heavy = [](int number, int first_heavy, const Signal& both) {
    if (number != first_heavy && number != first_heavy + 1) return;
    both.raise();
    both.wait(2);
  };
  for (const int first_heavy : {0, count - 2})
    co_await pool.map(first_numbers(count), meet_if_heavy, first_heavy, Signal());
}

LOOP_TEST(PoolMap, LetsOtherJobsInAndStopsAtTheNextElement) {
  const Pool pool = pool_of(1);
  const Signal calls;
  const auto slow = [](int, const Signal& count) {
    count.raise();
    busy_wait(1ms);
  };
  std::stop_source stop;
  const auto mapping = pool.map(std::views::iota(0, 1'000'000), slow, calls, stop.get_token());
  calls.wait();
  for (const Priority priority : {Priority::high, Priority::normal, Priority::low}) {
    co_await expect_value(pool.run({.priority = priority}, twice, 1), 2);
  }
  stop.request_stop();
  const int calls_at_stop = calls.count();
  co_await expect_rejection(mapping, errc::cancelled);
  EXPECT_LE(calls.count(), calls_at_stop + 1);
}

LOOP_TEST(PoolMap, AFailureStopsTheOtherWorkersCalls) {
  const Pool pool = pool_of(2);
  const Signal calls;
  const auto fail_or_wait = [](const std::stop_token& token, int number, const Signal& count) {
    count.raise();
    count.wait(2);
    if (number == 0) throw Crash();
    while (!token.stop_requested()) std::this_thread::yield();
    throw std::runtime_error("a later failure");
  };
  EXPECT_TRUE(is_crash(co_await rejection_of(pool.map(first_numbers(1000), fail_or_wait, calls))));
  EXPECT_EQ(calls.count(), 2);
}

LOOP_TEST(PoolMap, OutlastsThePoolsCloseAndWorksInsideAJob) {
  const Pool pool = pool_of(2);
  const auto sum_below = [](int end, const Pool& own) {
    return own.reduce(std::views::iota(0, end), 0, [](int number) { return number; }, std::plus());
  };
  const auto sums = pool.map(Numbers(600, 100), sum_below, pool);
  co_await pool.close();
  co_await expect_value(sums, Numbers(600, 4950));
}

TEST(PoolMap, EndsWithItsCaller) {
  const Pool pool = pool_of(1);
  const Signal calls;
  block_on([&] {
    pool.map(
        std::views::iota(0L, std::numeric_limits<long>::max()), [](long, const Signal& count) { count.raise(); },
        calls);
    calls.wait();
    exit_loop(0);
  });
  block_on([&] { return pool.run([] {}); });
  const int calls_before = calls.count();
  block_on([&] { return pool.run([] { return yield(); }); });
  EXPECT_EQ(calls.count(), calls_before);
}

LOOP_TEST(PoolReduce, KeepsTheOrderAndUsesInitialOnce) {
  const Pool pool = pool_of(3);
  const auto letter = [](int number) { return std::string(1, static_cast<char>('a' + (number % 23))); };
  const auto letter_later = [](int number) { return yield().then([number] { return decltype(letter)()(number); }); };
  for (const int count : {0, 1, 2, 1000, 30'000}) {
    const Numbers numbers = first_numbers(count);
    const std::string expected =
        std::ranges::fold_left(numbers | std::views::transform(letter), std::string(">"), std::plus());
    co_await expect_value(pool.reduce(numbers, std::string(">"), letter, std::plus()), expected);
    co_await expect_value(pool.reduce(std::span(numbers), std::string(">"), letter, std::plus()), expected);
    if (count <= 1000)
      co_await expect_value(pool.reduce(numbers, std::string(">"), letter_later, std::plus()), expected);
  }
  const auto refuse = [](int, int) -> int { throw Crash(); };
  EXPECT_TRUE(is_crash(co_await rejection_of(pool.reduce(first_numbers(1), 0, twice, refuse))));
}

LOOP_TEST(PoolForEachChunk, FillsOneBufferWithoutCopyingIt) {
  const Pool pool = pool_of(3);
  constexpr int count = 10'007;
  const auto number = [](std::span<int> chunk, std::size_t offset, std::size_t size) {
    EXPECT_EQ(chunk.size(), std::min(size, count - offset));
    for (int& element : chunk) element += static_cast<int>(offset++);
  };
  for (const std::size_t size : {1UL, 100UL, 10'007UL, SIZE_MAX}) {
    Numbers buffer(count);
    const int* address = buffer.data();
    buffer = co_await pool.for_each_chunk(std::move(buffer), size, number, size);
    EXPECT_EQ(buffer.data(), address);
    EXPECT_EQ(buffer, first_numbers(count));
  }
  co_await expect_value(pool.for_each_chunk(Numbers(), 1, number, 1UL), Numbers());
  EXPECT_THROW(pool.for_each_chunk(Numbers(1), 0, number, 1UL), Error);
}

LOOP_TEST(PoolMap, StopsAtTheNextElementAlsoAfterManyQuickOnes) {
  const Pool pool = pool_of(1);
  const Signal later_calls;
  const Signal stopped;
  const auto wait_in_the_middle = [](int number, const Signal& calls, const Signal& release) {
    if (number >= 100'001) hold_worker(calls, release);
  };
  std::stop_source stop;
  const auto mapping = pool.map(first_numbers(200'000), wait_in_the_middle, later_calls, stopped, stop.get_token());
  while (later_calls.count() == 0) co_await yield();
  stop.request_stop();
  stopped.raise();
  co_await expect_rejection(mapping, errc::cancelled);
  EXPECT_EQ(later_calls.count(), 1);
}

LOOP_TEST(PoolMap, QueuesFewCoroutinesThatComputeAndManyThatWait) {
  const Pool pool = pool_of(1);
  const Signal calls;
  const auto compute_then_wait = [](std::stop_token token, int, const Signal& count) {
    busy_wait(2ms);
    count.raise();
    return wait_stop(token);
  };
  std::stop_source stop;
  const auto mapping = pool.map(first_numbers(1000), compute_then_wait, calls, stop.get_token());
  for (; calls.count() < 20; co_await yield()) EXPECT_LE(pool.queued(), 2U);
  stop.request_stop();
  co_await expect_rejection(mapping, errc::cancelled);
}

LOOP_TEST(PoolMap, AFailureIsNoEndOfStreamForASenderAmongItsArguments) {
  auto [sender, inbox] = make_shared_channel<int>();
  const auto fail = [](int, const Sender<int>&) { throw Crash(); };
  default_pool().map(first_numbers(10), fail, std::move(sender)).mark_handled();
  EXPECT_TRUE(is_crash(co_await rejection_of(inbox.receive())));
}

LOOP_TEST(PoolMap, OutlastsThePoolsCloseWhileItWaitsForRoom) {
  const Pool pool = pool_of(1, 1);
  const Signal started;
  const Signal release;
  pool.run(hold_worker, started, release);
  started.wait();
  pool.run(twice, 1);
  const auto mapping = pool.map(Numbers{1, 2}, twice);
  const auto closed = pool.close();
  release.raise();
  co_await expect_value(mapping, Numbers{2, 4});
  co_await closed;
}

}  // namespace
}  // namespace rondo::testing
