#include <thread>

#include "support/network.hpp"

namespace rondo::testing {
namespace {

TEST(Socket, CarriesManyBuffersBothWaysAtOnce) {
  block_on([]() -> Promise<void> {
    const net::Server server = net::listen(loopback, 0, echo);
    const std::string sent = patterned(20 * mebibyte);
    const std::string received = co_await ask(server.port(), sent);
    EXPECT_TRUE(received == sent);
    co_await server.close();
  });
}

TEST(Socket, WritesThatAreNotAwaitedKeepTheirOrderAndOutliveTheHandle) {
  block_on([]() -> Promise<void> {
    SocketPair pair = co_await connected_pair();
    const std::string sent = patterned(12 * mebibyte);
    for (std::size_t at = 0; at < sent.size(); at += 7001) pair.served.write(sent.substr(at, 7001));
    EXPECT_GT(pair.served.unsent(), 0U);
    pair.served = {};
    const std::string received = co_await read_to_end(pair.client);
    EXPECT_TRUE(received == sent);
  });
}

TEST(Socket, StillWritesAfterThePeerHasEnded) {
  block_on([]() -> Promise<void> {
    const SocketPair pair = co_await connected_pair();
    const Promise<std::string> answer = round_trip(pair.client, "question");
    const std::string question = co_await read_to_end(pair.served);
    co_await yield();
    EXPECT_FALSE(pair.served.is_closed());
    co_await pair.served.write(question + " answered");
    co_await pair.served.end();
    const std::string received = co_await answer;
    EXPECT_EQ(received, "question answered");
    EXPECT_TRUE(pair.served.is_closed() && pair.client.is_closed());
    const std::string after_the_end = co_await pair.client.read();
    EXPECT_EQ(after_the_end, "");
  });
}

TEST(Socket, KnowsBothAddresses) {
  block_on([]() -> Promise<void> {
    const SocketPair pair = co_await connected_pair();
    EXPECT_EQ(pair.client.remote_address(), pair.server.address());
    EXPECT_EQ(pair.client.local_address(), pair.served.remote_address());
    EXPECT_EQ(to_string(pair.served.local_address()), "127.0.0.1:" + std::to_string(pair.server.port()));
  });
}

TEST(Socket, CancelledReadLosesNoBytes) {
  block_on([]() -> Promise<void> {
    const SocketPair pair = co_await connected_pair();
    std::stop_source stop;
    const Promise<std::string> waiting = pair.served.read(stop.get_token());
    pair.client.write("kept");
    stop.request_stop();
    const auto during = co_await waiting.settled();
    co_await yield();
    const auto before = co_await pair.served.read(stop.get_token()).settled();
    const std::string next = co_await pair.served.read();
    EXPECT_EQ(code_of(during), errc::cancelled);
    EXPECT_EQ(code_of(before), errc::cancelled);
    EXPECT_EQ(next, "kept");
  });
}

TEST(Socket, StopFromAnotherThreadRacingWithBytesGivesOneOutcome) {
  block_on([]() -> Promise<void> {
    const SocketPair pair = co_await connected_pair();
    for (int round = 0; round < 100; ++round) {
      std::stop_source stop;
      const Promise<std::string> waiting = pair.served.read(stop.get_token());
      const std::jthread stopper([&] { stop.request_stop(); });
      pair.client.write(std::to_string(round));
      auto outcome = co_await waiting.settled();
      if (!outcome) outcome = co_await pair.served.read().settled();
      EXPECT_EQ(*outcome, std::to_string(round));
    }
  });
}

TEST(Socket, CancelledWriteIsSentWholeOrNotAtAll) {
  block_on([]() -> Promise<void> {
    const SocketPair pair = co_await connected_pair();
    const std::string first = patterned(16 * mebibyte);
    std::stop_source stop;
    const Promise<void> begun = pair.client.write(first, stop.get_token());
    const Promise<void> queued = pair.client.write("never", stop.get_token());
    pair.client.write("last");
    pair.client.end();
    stop.request_stop();
    const auto outcomes = co_await all_settled(begun, queued);
    EXPECT_EQ(code_of(std::get<0>(outcomes)), errc::cancelled);
    EXPECT_EQ(code_of(std::get<1>(outcomes)), errc::cancelled);
    const std::string received = co_await read_to_end(pair.served);
    EXPECT_TRUE(received == first + "last");
  });
}

TEST(Socket, CloseRejectsWhatWaitsAndWhatFollows) {
  block_on([]() -> Promise<void> {
    const SocketPair pair = co_await connected_pair();
    const Promise<std::string> reading = pair.client.read();
    const Promise<void> writing = pair.client.write(std::string(16 * mebibyte, 'x'));
    pair.client.close();
    pair.client.close();
    const auto read = co_await reading.settled();
    const auto written = co_await writing.settled();
    const auto late = co_await pair.client.write("late").settled();
    EXPECT_EQ(phase(), Phase::pending);
    EXPECT_EQ(code_of(read), errc::closed);
    EXPECT_EQ(code_of(written), errc::closed);
    EXPECT_EQ(code_of(late), errc::closed);
    EXPECT_PRED2(mentions, describe(late.error()), "write on the connection with " + to_string(pair.server.address()));
  });
}

TEST(Socket, WriteAfterEndIsAnError) {
  block_on([]() -> Promise<void> {
    const SocketPair pair = co_await connected_pair();
    pair.client.end();
    const auto outcome = co_await pair.client.write("late").settled();
    EXPECT_PRED2(mentions, describe(outcome.error()), "write after end()");
  });
}

TEST(Socket, CloseCallbacksComeAfterImmediatesInClosingOrder) {
  Log log;
  block_on([&]() -> Promise<void> {
    const SocketPair pair = co_await connected_pair();
    pair.client.on_close([&] { log.emplace_back("client"); });
    pair.served.on_close([&](const std::exception_ptr& failure) {
      EXPECT_EQ(phase(), Phase::close);
      log.emplace_back(failure ? "broken" : "served");
    });
    pair.served.close();
    pair.client.close();
    set_immediate([&] { log.emplace_back("immediate"); });
  });
  EXPECT_EQ(log, (Log{"immediate", "served", "client"}));
}

TEST(Socket, BytesSentBeforeAResetAreReadAndTheErrorComesInPending) {
  block_on([]() -> Promise<void> {
    const SocketPair pair = co_await connected_pair();
    std::exception_ptr cause;
    pair.client.on_close([&](std::exception_ptr failure) { cause = std::move(failure); });
    pair.served.write("last words");
    pair.served.abort();
    const auto written = co_await pair.client.write("more").settled();
    EXPECT_EQ(phase(), Phase::pending);
    EXPECT_EQ(code_of(written), std::errc::connection_reset);
    const std::string words = co_await pair.client.read();
    const auto next = co_await pair.client.read().settled();
    EXPECT_EQ(words, "last words");
    EXPECT_EQ(code_of(next), std::errc::connection_reset);
    EXPECT_EQ(code_of(cause), std::errc::connection_reset);
  });
}

TEST(Socket, DroppedWithACloseListenerWaitsForThePeer) {
  Log log;
  block_on([&]() -> Promise<void> {
    SocketPair pair = co_await connected_pair();
    std::exchange(pair.served, {}).on_close([&] { log.emplace_back("closed"); });
    co_await pair.client.write(std::string(16 * mebibyte, 'x'));
    log.emplace_back("ending");
    pair.client.end();
  });
  EXPECT_EQ(log, (Log{"ending", "closed"}));
}

TEST(Socket, KeepsItsLoopAliveUnlessUnreffed) {
  for (const bool has_ref : {true, false}) {
    SocketPair pair;
    bool outlived_main = false;
    const auto main = [&]() -> Promise<void> {
      pair = co_await connected_pair();
      pair.served.unref();
      if (!has_ref) pair.client.unref();
      EXPECT_EQ(pair.client.has_ref(), has_ref);
      const auto finish = [&] {
        outlived_main = true;
        pair.client.close();
      };
      set_timeout(finish, 1h).unref();
    };
    block_on(main, virtual_time());
    EXPECT_EQ(outlived_main, has_ref);
  }
}

TEST(Socket, HandlesRefuseOtherThreadsAndOutliveTheirLoop) {
  SocketPair pair;
  block_on([&]() -> Promise<void> {
    pair = co_await connected_pair();
    std::thread([&] {
      EXPECT_EQ(code_of(failure_of([&] { pair.client.write("x"); })), errc::wrong_thread);
      EXPECT_EQ(code_of(failure_of([&] { pair.client.close(); })), errc::wrong_thread);
      EXPECT_EQ(code_of(failure_of([&] { pair.server.close(); })), errc::wrong_thread);
      pair.served = {};
    }).join();
    const std::string rest = co_await read_to_end(pair.client);
    EXPECT_EQ(rest, "");
  });
  EXPECT_TRUE(pair.client.is_closed());
  pair.client.close();
  pair.server.unref();
  EXPECT_EQ(code_of(failure_of([&] { pair.client.read(); })), errc::no_loop);
  EXPECT_EQ(code_of(failure_of([&] { pair.served.read(); })), std::errc::invalid_argument);
}

TEST(Socket, LoopCanEndWithEverythingWaiting) {
  const int code = run([]() -> Promise<void> {
    const SocketPair pair = co_await connected_pair();
    pair.served.on_close([pair] { ADD_FAILURE() << "nothing runs after exit_loop"; });
    pair.server.on_error([pair](const std::exception_ptr&) {});
    pair.client.write(std::string(16 * mebibyte, 'x'));
    net::connect("localhost", pair.server.port());
    pair.server.close(1h);
    exit_loop(7);
    co_await pair.client.read();
  });
  EXPECT_EQ(code, 7);
}

TEST(Socket, GoesToAnotherLoopWithItsUnreadBytes) {
  block_on([]() -> Promise<void> {
    const SocketPair pair = co_await connected_pair();
    std::stop_source stop;
    pair.served.read(stop.get_token()).mark_handled();
    EXPECT_EQ(code_of(failure_of([&] { return pair.served.detach(); })), std::errc::device_or_resource_busy);
    stop.request_stop();

    co_await pair.client.write("early, ");
    co_await sleep_for(1ms);  // a poll, in which it reads ahead
    const auto worker = start_worker<int, int>(
        [](Port<int, int>&, net::DetachedSocket detached) { return echo(net::Socket(std::move(detached))); },
        pair.served.detach());
    EXPECT_TRUE(pair.served.is_closed());
    const std::string received = co_await round_trip(pair.client, "late");
    EXPECT_EQ(received, "early, late");
  });
}

}  // namespace
}  // namespace rondo::testing
