#include <rondo/select.hpp>

#include "helpers.hpp"

namespace rondo::testing {
namespace {

using Either = std::variant<std::optional<int>, std::optional<int>>;

Either from_first(std::optional<int> message) { return Either(std::in_place_index<0>, message); }
Either from_second(std::optional<int> message) { return Either(std::in_place_index<1>, message); }

LOOP_TEST(Select, TakesOneMessageAtATimeFromReadyPortsInTurn) {
  const auto [first_out, first] = int_channel();
  const auto [second_out, second] = int_channel();
  for (const int number : first_numbers(500)) {
    first_out.post(number);
    second_out.post(number);
  }
  for (const int number : first_numbers(500)) {
    EXPECT_EQ(co_await select(first, second), from_first(number));
    if (number % 100 == 0) co_await sleep_for(1ms);
    EXPECT_EQ(co_await select(first, second), from_second(number));
  }
}

LOOP_TEST(Select, LosesNothingOfTwoWorkersAndPassesOverAnEmptyPort) {
  const auto send_all = [](Port<void, void>&, Port<int, void> out) -> Promise<void> {
    for (const int number : first_numbers(2000)) co_await out.send(number);
  };
  std::array<Port<void, int>, 2> ports;
  for (Port<void, int>& port : ports) {
    auto [out, in] = make_channel<int, void>({.capacity = 2});
    start_worker<void, void>(send_all, std::move(out));
    port = std::move(in);
  }
  std::array<Numbers, 2> received;
  for (int open = 2; open != 0;) {
    const Either next = co_await select(ports[0], ports[1]);
    if (const auto message = std::visit(std::identity(), next)) {
      received[next.index()].push_back(*message);
    } else {
      ports[next.index()] = {};
      --open;
    }
  }
  EXPECT_EQ(received, (std::array{first_numbers(2000), first_numbers(2000)}));
  EXPECT_TRUE(mentions(describe(failure_of([&] { select(ports[0], ports[1]); })), "empty"));
}

LOOP_TEST(Select, WaitsInLineWithReceivesAndLeavesTheOtherPorts) {
  const auto [first_out, first] = int_channel();
  const auto [second_out, second] = int_channel();
  const auto earlier = first.receive();
  const auto selecting = select(first, second);
  const auto later = second.receive();
  for (const int number : first_numbers(2)) first_out.post(number);
  co_await expect_value(earlier, 0);
  EXPECT_EQ(co_await selecting, from_first(1));
  second_out.post(2);
  co_await expect_value(later, 2);
}

LOOP_TEST(Select, ACancelledOneTakesNothing) {
  const auto [first_out, first] = int_channel();
  const auto [second_out, second] = int_channel();
  std::stop_source stop;
  const auto selecting = select(first, second, stop.get_token());
  second_out.post(1);
  stop.request_stop();
  co_await expect_rejection(selecting, errc::cancelled);
  co_await expect_rejection(select(first, second, stop.get_token()), errc::cancelled);
  first_out.close();
  EXPECT_EQ(co_await select(first, second), from_first(std::nullopt));
  EXPECT_EQ(co_await select(first, second), from_second(1));
}

LOOP_TEST(Select, ACrashIsNotAnEndOfStream) {
  const auto [out, texts] = make_channel<std::string, void>();
  const auto worker = start_worker<int, int>([](IntPort& parent) {
    parent.post(1);
    throw Crash();
  });
  EXPECT_EQ(std::get<1>(co_await select(texts, worker)), 1);
  EXPECT_TRUE(is_crash(co_await rejection_of(select(texts, worker))));
}

LOOP_TEST(Select, AWorkerThatNobodyElseHoldsIsNotAtItsEnd) {
  const auto wait = [](IntPort& parent) { return parent.receive().then([] {}); };
  const auto answer = [](IntPort& parent) { parent.post(7); };
  const auto first = select(start_worker<int, int>(wait), start_worker<int, int>(answer));
  const auto chosen = co_await first;
  EXPECT_EQ(chosen, (decltype(chosen)(std::in_place_index<1>, 7)));
}

}  // namespace
}  // namespace rondo::testing
