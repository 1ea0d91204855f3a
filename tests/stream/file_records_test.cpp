#include <sys/stat.h>

#include <format>

#include "support/network.hpp"

namespace rondo::testing {
namespace {

TEST(FileRecords, LinesOfALargeFileComeWholeAndInOrder) {
  const SocketFolder folder;
  block_on([&]() -> Promise<void> {
    constexpr int count = 60'000;
    std::string text;
    for (int line = 0; line < count; ++line) text += std::format("line {}{}", line, line % 2 == 0 ? "\n" : "\r\n");
    const std::string last = patterned(700'000);
    co_await fs::write_file(folder / "lines", text + last);
    const fs::File file = co_await fs::open(folder / "lines");
    int right = 0;
    for (int line = 0; line < count; ++line) right += co_await file.read_line() == std::format("line {}", line) ? 1 : 0;
    EXPECT_EQ(right, count);
    EXPECT_TRUE(co_await file.read_line() == last);
    EXPECT_EQ(co_await file.read_line(), std::nullopt);
  });
}

TEST(FileRecords, MixWithOtherCallsAndLoseNothing) {
  const SocketFolder folder;
  block_on([&]() -> Promise<void> {
    co_await fs::write_file(folder / "mixed", "one\ntwo;three\nfour\nfive\nsix");
    const fs::File file = co_await fs::open(folder / "mixed", "r+");
    EXPECT_EQ(co_await file.read_line(), "one");
    const auto refused = co_await file.read_line(3).settled();
    EXPECT_EQ(code_of(refused), std::errc::message_size);
    EXPECT_PRED2(mentions, describe(refused.error()), "/mixed'");
    std::stop_source stop;
    stop.request_stop();
    EXPECT_EQ(code_of(co_await file.read_line(stop.get_token()).settled()), errc::cancelled);
    const Promise<std::string> earlier = file.read(1);
    EXPECT_EQ(co_await file.read_until(';'), "wo");
    EXPECT_EQ(co_await earlier, "t");
    co_await file.write("THREE");
    EXPECT_EQ(co_await file.read_exactly(3), "\nfo");
    EXPECT_EQ(code_of(co_await file.read_exactly(99).settled()), errc::closed);
    EXPECT_EQ(co_await file.read_line(), "ur");
    co_await file.close();
    EXPECT_EQ(code_of(co_await file.read_line().settled()), errc::closed);
    EXPECT_EQ(co_await fs::read_file(folder / "mixed"), "one\ntwo;THREE\nfour\nfive\nsix");
  });
}

TEST(FileRecords, SlowReaderLetsTheLoopTurnAndCanBeStoppedThere) {
  const SocketFolder folder;
  const auto main = [&]() -> Promise<void> {
    std::string text;
    for (int line = 0; line < 1000; ++line) text += std::format("{}\n", line);
    co_await fs::write_file(folder / "lines", text);
    const fs::File file = co_await fs::open(folder / "lines");
    EXPECT_EQ(co_await file.read_line(), "0");
    int number = 1;
    bool has_turned = false;
    set_immediate([&] { has_turned = true; });
    for (; !has_turned && number < 500; ++number, busy_wait(100us)) {
      EXPECT_EQ(co_await file.read_line(), std::to_string(number));
    }
    EXPECT_TRUE(has_turned);
    // Only a read that has to wait for the next turn can still be stopped.
    for (;; ++number, busy_wait(100us)) {
      std::stop_source stop;
      const auto reading = file.read_line(stop.get_token());
      stop.request_stop();
      if (code_of(co_await reading.settled()) == errc::cancelled || number == 900) break;
    }
    EXPECT_LT(number, 900);
    EXPECT_EQ(co_await file.read_line(), std::to_string(number));
    for (int left = 20; left > 0; --left, busy_wait(100us)) file.read_line().mark_handled();
    exit_loop(0);
  };
  EXPECT_EQ(run(main), 0);
}

TEST(FileRecords, PipeGivesALineAsSoonAsItIsWhole) {
  const SocketFolder folder;
  mkfifo((folder / "pipe").c_str(), S_IRWXU);
  const auto main = [&]() -> Promise<void> {
    const fs::File from = co_await fs::open(folder / "pipe");
    const fs::File to = co_await fs::open(folder / "pipe", "w");
    co_await to.write("one\ntw");
    EXPECT_EQ(co_await from.read_line(), "one");
    const auto read = [&](const std::stop_token& token) { return from.read_line(token); };
    EXPECT_EQ(code_of(co_await with_timeout(1h, read).settled()), errc::timed_out);
    co_await to.write("o");
    co_await to.close();
    EXPECT_EQ(co_await from.read_line(), "two");
  };
  block_on(main, virtual_time());
}

}  // namespace
}  // namespace rondo::testing
