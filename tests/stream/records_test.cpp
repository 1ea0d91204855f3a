// Lines and records.
#include "support/network.hpp"

namespace rondo::testing {
namespace {

using Record = detail::Record;

// The records in `text` when it arrives `step` bytes at a time, and then "!" if one is refused.
Log records_in(std::string_view text, std::size_t step, const Record& wanted) {
  Log found;
  detail::UnreadBytes unread;
  for (Record record = wanted;;) {
    const auto match = unread.find(record, text.empty());
    if (match.is_incomplete()) {
      unread.buffer().append(text.substr(0, step));
      text.remove_prefix(std::min(step, text.size()));
      continue;
    }
    const auto taken = match.is_found() ? unread.take<std::optional<std::string>>(match) : "!";
    if (taken) found.push_back(*taken);
    if (!taken || !match.is_found()) return found;
    record = wanted;
  }
}

TEST(Records, DoNotDependOnHowTheBytesWereSplit) {
  for (const std::size_t step : {1U, 2U, 3U, 5U, 100U}) {
    const Record line{Record::Kind::line, 4};
    EXPECT_EQ(records_in("a\nb\r\n\n\r\nc\rd\nlast", step, line), (Log{"a", "b", "", "", "c\rd", "last"}));
    EXPECT_EQ(records_in("four\r\nfour\n", step, line), (Log{"four", "four"}));
    EXPECT_EQ(records_in("a\nfives\n", step, line), (Log{"a", "!"}));
    EXPECT_EQ(records_in("four\r", step, line), Log{"!"});
    EXPECT_EQ(records_in("", step, line), Log{});
    EXPECT_EQ(records_in("a--b-->four-->-->c", step, {Record::Kind::delimited, 4, "-->"}),
              (Log{"a--b", "four", "", "c"}));
    EXPECT_EQ(records_in("fives-->", step, {Record::Kind::delimited, 4, "-->"}), Log{"!"});
    EXPECT_EQ(records_in("abcdefg", step, {Record::Kind::exact, 3}), (Log{"abc", "def", "!"}));
  }
}

TEST(Records, KindsOfReadMixAndKeepTheirOrder) {
  block_on([]() -> Promise<void> {
    const SocketPair pair = co_await connected_pair();
    const std::string body = patterned(mebibyte);
    const auto head = pair.served.read_line();
    const auto exact = pair.served.read_exactly(body.size());
    const auto field = pair.served.read_until(';');
    pair.client.write("head\r\n" + body + "field;rest");
    pair.client.end();
    EXPECT_EQ(co_await head, "head");
    EXPECT_TRUE(co_await exact == body);
    EXPECT_EQ(co_await field, "field");
    EXPECT_EQ(co_await pair.served.read(), "rest");
    EXPECT_EQ(co_await pair.served.read_line(), std::nullopt);
    EXPECT_EQ(co_await pair.served.read_exactly(0), "");
  });
}

TEST(Records, RefusedOrCancelledReadLosesNoBytes) {
  const auto main = []() -> Promise<void> {
    const SocketPair pair = co_await connected_pair();
    pair.client.write("half a line");
    std::stop_source stop;
    const auto line = pair.served.read_line(stop.get_token());
    const auto behind = pair.served.read_exactly(5);
    co_await sleep_for(1s);
    stop.request_stop();
    EXPECT_EQ(code_of(co_await line.settled()), errc::cancelled);
    EXPECT_EQ(co_await behind, "half ");

    const auto too_long = co_await pair.served.read_line(3).settled();
    EXPECT_EQ(code_of(too_long), std::errc::message_size);
    EXPECT_PRED2(mentions, describe(too_long.error()), "a line is longer than the limit of 3 bytes");
    EXPECT_EQ(code_of(co_await pair.served.read_until("").settled()), std::errc::invalid_argument);
    pair.client.end();
    const auto cut = co_await pair.served.read_exactly(7).settled();
    EXPECT_PRED2(mentions, describe(cut.error()), "the input ended after 6 of 7 bytes");
    EXPECT_EQ(co_await pair.served.read_line(), "a line");
  };
  block_on(main, virtual_time());
}

TEST(Records, LineThatAResetCutsIsNoLastLine) {
  block_on([]() -> Promise<void> {
    const SocketPair pair = co_await connected_pair();
    pair.client.write("whole\nhal");
    pair.client.abort();
    EXPECT_EQ(co_await pair.served.read_line(), "whole");
    EXPECT_EQ(code_of(co_await pair.served.read_line().settled()), std::errc::connection_reset);
  });
}

TEST(Records, SlowReaderOfLinesThatAreHereLetsTheLoopTurn) {
  block_on([]() -> Promise<void> {
    const SocketPair pair = co_await connected_pair();
    pair.client.write(std::string(100, '\n'));
    co_await pair.served.read_line();
    const std::uint64_t turn = iteration();
    for (int count = 0; count < 40; ++count) {
      co_await pair.served.read_line();
      busy_wait(300us);
    }
    EXPECT_GE(iteration() - turn, 2U);
  });
}

}  // namespace
}  // namespace rondo::testing
