#include <rondo/shared_channel.hpp>

#include "helpers.hpp"

namespace rondo::testing {
namespace {

static_assert(Sendable<Sender<int>> && std::copyable<Sender<std::unique_ptr<int>>>);

LOOP_TEST(SharedChannel, KeepsEachSendersOrderAndClosesWithTheLast) {
  constexpr int each = 2000;
  auto [sender, inbox] = make_shared_channel<int>({.capacity = 3});
  const auto send_all = [](Port<void, void>&, Sender<int> own, int base) -> Promise<void> {
    for (int number = base; number < base + each; ++number) co_await own.send(number);
  };
  for (const int index : first_numbers(3)) start_worker<void, void>(send_all, sender, index * each);
  const std::jthread plain([own = std::move(sender)] {
    for (const int number : first_numbers(each)) own.post((3 * each) + number);
  });
  Stream stream = co_await read_to_end(inbox);
  EXPECT_FALSE(stream.failure);
  std::ranges::stable_sort(stream.messages, {}, [](int number) { return number / each; });
  EXPECT_EQ(stream.messages, first_numbers(4 * each));
}

LOOP_TEST(SharedChannel, IsBoundedAndAPostDoesNotOvertakeItsLoopsWaitingSend) {
  auto [sender, inbox] = make_shared_channel<int>({.capacity = 1});
  EXPECT_TRUE(sender.try_post(0));
  EXPECT_FALSE(auto(sender).try_post(-1));
  std::stop_source stop;
  const auto cancelled = sender.send(-1, stop.get_token());
  const auto waiting = sender.send(1);
  stop.request_stop();
  co_await expect_rejection(cancelled, errc::cancelled);
  sender.post(2);
  co_await waiting;
  const auto last = sender.send(3);
  sender = {};
  EXPECT_EQ((co_await read_to_end(inbox)).messages, first_numbers(4));
  co_await last;
}

LOOP_TEST(SharedChannel, AReaderThatClosesRefusesTheSendsThatWait) {
  auto [sender, inbox] = make_shared_channel<int>({.capacity = 1});
  sender.post(0);
  const auto waiting = sender.send(1);
  inbox = {};
  co_await expect_rejection(waiting, errc::closed);
  co_await expect_rejection(sender.send(2), errc::closed);
  EXPECT_FALSE(sender.post(3));
  EXPECT_TRUE(sender.is_closed());
}

LOOP_TEST(SharedChannel, OneSendersCrashComesAfterEverybodysMessages) {
  auto [sender, inbox] = make_shared_channel<int>();
  const auto post_and_crash = [](Sender<int> own) -> Promise<void> {
    co_await own.send(0);
    throw Crash();
  };
  co_await pool_of(1).run(post_and_crash, sender).settled();
  sender.post(1);
  sender = {};
  const Stream stream = co_await read_to_end(inbox);
  EXPECT_EQ(stream.messages, first_numbers(2));
  EXPECT_TRUE(is_crash(stream.failure));
}

}  // namespace
}  // namespace rondo::testing
