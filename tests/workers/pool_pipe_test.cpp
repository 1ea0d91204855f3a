// Pool::pipe.
#include "helpers.hpp"

namespace rondo::testing {
namespace {

using NumberSink = Port<int, void>;

Promise<void> send_numbers(NumberSink sink, int count) {
  for (int number = 0; number < count; ++number) co_await sink.send(number);
}

// The end of a pipe that is fed `count` numbers.
Port<void, int> piped(const Pool& pool, int count, auto function, const std::stop_token& token = {}) {
  auto [sink, source] = make_channel<int, void>({.capacity = 4});
  send_numbers(std::move(sink), count).mark_handled();
  return pool.pipe(std::move(source), function, token);
}

int same_number(int number) { return number; }

LOOP_TEST(PoolPipe, KeepsOrderWhenJobsFinishOutOfOrderOrTheQueueIsFull) {
  const auto some_are_slower = [](int number) -> Promise<int> {
    if (number % 7 == 0) co_await sleep_for(1ms);
    co_return number;
  };
  for (const std::size_t max_queue : {1, 1000}) {
    const Stream stream = co_await read_to_end(piped(pool_of(2, max_queue), 200, some_are_slower));
    EXPECT_EQ(stream.messages, first_numbers(200));
    EXPECT_FALSE(stream.failure);
  }
}

LOOP_TEST(PoolPipe, GivesEachResultWithoutWaitingForMoreInput) {
  auto [sink, source] = make_channel<int, void>();
  const auto results = pool_of(2).pipe(std::move(source), twice);
  for (const int number : first_numbers(3)) {
    sink.post(number);
    co_await expect_value(results.receive(), 2 * number);
  }
}

TEST(PoolPipe, AReaderThatStopsHoldsTheWriterBackAndOneThatClosesEndsIt) {
  const auto main = []() -> Promise<void> {
    auto [sink, source] = make_channel<int, void>({.capacity = 4});
    const Port<void, int> results = pool_of(2).pipe(std::move(source), same_number);
    int sent = 0;
    const auto writing = spawn([&]() -> Promise<void> {
      for (;; ++sent) co_await sink.send(sent);
    });
    co_await sleep_for(1h);  // which passes once nothing else can happen
    EXPECT_EQ(sent, 4 + 4 + 4);
    co_await expect_value(results.receive(), 0);
    results.close();
    co_await expect_rejection(writing, errc::closed);
  };
  block_on(main, virtual_time());
}

LOOP_TEST(PoolPipe, AFailureComesAfterTheEarlierResults) {
  const Pool pool = pool_of(2);
  const auto fail_at_50 = [](int number) -> Promise<int> {
    if (number == 50) throw Crash();
    if (number == 49) co_await sleep_for(2ms);
    co_return number;
  };
  const Stream of_job = co_await read_to_end(piped(pool, 1000, fail_at_50));
  EXPECT_EQ(of_job.messages, first_numbers(50));
  EXPECT_TRUE(is_crash(of_job.failure));

  auto [sink, source] = make_channel<int, void>();
  for (const int number : first_numbers(50)) sink.post(number);
  sink.close(std::make_exception_ptr(Crash()));
  const Stream of_input = co_await read_to_end(pool.pipe(std::move(source), fail_at_50));
  EXPECT_EQ(of_input.messages, first_numbers(50));
  EXPECT_TRUE(is_crash(of_input.failure));
}

LOOP_TEST(PoolPipe, AStopEndsItWithAFailure) {
  std::stop_source stop;
  const auto results = piped(pool_of(2), std::numeric_limits<int>::max(), same_number, stop.get_token());
  co_await expect_value(results.receive(), 0);
  stop.request_stop();
  EXPECT_EQ(code_of((co_await read_to_end(results)).failure), errc::cancelled);
}

TEST(PoolPipe, ALoopThatExitsDoesNotLookLikeTheEndOfTheStream) {
  Port<void, int> results;
  block_on([&] {
    results = piped(pool_of(1), 100, same_number);
    exit_loop(0);
  });
  EXPECT_EQ(code_of(block_on([&] { return read_to_end(results); }).failure), errc::closed);
}

LOOP_TEST(PoolPipe, LoopsThatShareAFullQueueWaitForRoom) {
  constexpr int count = 3000;
  const auto pipe_all = [](IntPort& parent, Pool pool) -> Promise<void> {
    auto [input, piped] = make_channel<int, void>();
    for (const int number : first_numbers(count)) input.post(number);
    input.close();
    parent.post(static_cast<int>((co_await read_to_end(pool.pipe(std::move(piped), twice))).messages.size()));
  };
  const Pool pool = pool_of(2, 8);
  std::vector<IntWorker> workers(3);
  for (IntWorker& worker : workers) worker = start_worker<int, int>(pipe_all, pool);
  for (const IntWorker& worker : workers) co_await expect_value(worker.receive(), count);
}

}  // namespace
}  // namespace rondo::testing
