#include <optional>
#include <rondo/combinators.hpp>
#include <rondo/loop.hpp>
#include <rondo/loop_handle.hpp>
#include <rondo/stop.hpp>
#include <thread>

#include "support/support.hpp"

namespace rondo::testing {

TEST(WaitStop, ResolvesOnItsLoopWhicheverThreadStops) {
  block_on([]() -> Promise<void> {
    const auto loop_thread = std::this_thread::get_id();
    const KeepAlive alive = keep_alive();
    const std::stop_source stop;
    const auto stopped = wait_stop(stop.get_token());
    const std::jthread other([&] { stop.request_stop(); });
    co_await stopped;
    EXPECT_EQ(std::this_thread::get_id(), loop_thread);
    co_await wait_stop(stop.get_token());
  });
}

TEST(WaitStop, KeepsNoLoopAlive) {
  const std::stop_source stop;
  const int code = run([&] {
    for (const std::stop_token& token : {stop.get_token(), std::stop_token()}) {
      wait_stop(token).then([] { ADD_FAILURE(); });
    }
  });
  stop.request_stop();
  EXPECT_EQ(code, 0);
}

TEST(WaitStop, RejectsIfItIsCancelledFirst) {
  block_on([]() -> Promise<void> {
    const std::stop_source stop;
    const std::stop_source cancel;
    const auto stopped = wait_stop(stop.get_token(), cancel.get_token());
    cancel.request_stop();
    stop.request_stop();
    EXPECT_EQ(code_of(co_await stopped.settled()), errc::cancelled);
    EXPECT_EQ(code_of(co_await wait_stop({}, cancel.get_token()).settled()), errc::cancelled);
  });
}

TEST(WaitStop, ThoseThatLostARaceAreFreedAndTheOthersStay) {
  int heard = 0;
  block_on([&]() -> Promise<void> {
    const std::stop_source stop;
    const auto await_stop = [&]() -> Promise<void> {
      co_await wait_stop(stop.get_token());
      ++heard;
    };
    const auto waiting = all(std::vector{await_stop(), wait_stop(stop.get_token()).then([&] { ++heard; })});
    for (int round = 0; round < 2000; ++round) co_await race(std::vector{wait_stop(stop.get_token()), resolved()});
    // Each wait that is kept has a resolver on this list.
    int resolvers = 0;
    for ([[maybe_unused]] const auto& producer : detail::current_loop->pending_producers) ++resolvers;
    EXPECT_LT(resolvers, 200);
    stop.request_stop();
    co_await waiting;
  });
  EXPECT_EQ(heard, 2);
}

TEST(LinkedStop, EitherTokenStopsItAndNotTheOther) {
  for (const std::size_t which : {0, 1}) {
    const std::vector<std::stop_source> sources(2);
    LinkedStopSource moved(sources[0].get_token(), sources[1].get_token());
    const LinkedStopSource linked = std::move(moved);
    EXPECT_FALSE(linked.get_token().stop_requested());
    sources[which].request_stop();
    EXPECT_TRUE(linked.get_token().stop_requested());
    EXPECT_FALSE(sources[1 - which].stop_requested());

    const LinkedStopSource late(sources[0].get_token(), sources[1].get_token());
    EXPECT_TRUE(late.get_token().stop_requested());
  }
}

TEST(LinkedStop, ItsOwnStopAndItsEndLeaveTheTokensAlone) {
  const std::stop_source source;
  const LinkedStopSource linked(source.get_token(), {});
  EXPECT_TRUE(linked.request_stop());
  EXPECT_FALSE(source.stop_requested());

  std::optional<LinkedStopSource> ended(std::in_place, source.get_token(), source.get_token());
  const std::stop_token token = ended->get_token();
  ended.reset();
  source.request_stop();
  EXPECT_FALSE(token.stop_requested());
}

TEST(LinkedStop, WhatItStopsMayDestroyIt) {
  const std::stop_source source;
  auto linked = std::make_unique<LinkedStopSource>(source.get_token(), source.get_token());
  const std::stop_callback destroy(linked->get_token(), [&] { linked.reset(); });
  source.request_stop();
  EXPECT_EQ(linked, nullptr);
}

}  // namespace rondo::testing
