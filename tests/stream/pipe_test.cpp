#include "support/network.hpp"

namespace rondo::testing {
namespace {

TEST(Pipe, CarriesAFileThroughASocketToAFile) {
  const SocketFolder folder;
  block_on([&]() -> Promise<void> {
    const std::string contents = patterned(3 * mebibyte);
    co_await fs::write_file(folder / "from", contents);
    const SocketPair pair = co_await connected_pair();
    const fs::File to = co_await fs::open(folder / "to", "w");
    const Promise<std::uint64_t> sending = pipe(co_await fs::open(folder / "from"), pair.client);
    EXPECT_EQ(co_await pipe(pair.served, to), contents.size());
    EXPECT_EQ(co_await sending, contents.size());
    EXPECT_TRUE(co_await fs::read_file(folder / "to") == contents);
    EXPECT_EQ(code_of(co_await to.write("late").settled()), errc::closed);
  });
}

TEST(Pipe, ReadsNoFasterThanItWritesAndAbortsWhenCancelled) {
  const auto main = []() -> Promise<void> {
    const SocketPair in = co_await connected_pair();
    const SocketPair out = co_await connected_pair();
    std::stop_source stop;
    const Promise<std::uint64_t> piping = pipe(in.served, out.client, stop.get_token());
    in.client.write(std::string(64 * mebibyte, 'x'));
    co_await sleep_for(1s);
    EXPECT_GT(in.client.unsent(), 16 * mebibyte);
    stop.request_stop();
    EXPECT_EQ(code_of(co_await piping.settled()), errc::cancelled);
    EXPECT_EQ(code_of(co_await read_to_end(out.served).settled()), std::errc::connection_reset);
    in.client.close();
  };
  block_on(main, virtual_time());
}

TEST(Pipe, PassesAResetOn) {
  block_on([]() -> Promise<void> {
    const SocketPair in = co_await connected_pair();
    const SocketPair out = co_await connected_pair();
    in.client.write("some");
    in.client.abort();
    EXPECT_EQ(code_of(co_await pipe(in.served, out.client).settled()), std::errc::connection_reset);
    EXPECT_EQ(code_of(co_await read_to_end(out.served).settled()), std::errc::connection_reset);
  });
}

}  // namespace
}  // namespace rondo::testing
