// The standard streams, with this process's own descriptors pointed elsewhere for a while.
#include <fcntl.h>
#include <pty.h>
#include <sys/socket.h>

#include <fstream>

#include "support/network.hpp"

namespace rondo::testing {
namespace {

using detail::Descriptor;

// Nothing may print meanwhile, so the tests check afterwards.
class Redirection : detail::Pinned {
 public:
  Redirection(int standard, const Descriptor& to) : standard_(standard), before_(dup(standard)) {
    std::fflush(stdout);
    dup2(to.get(), standard);
  }
  ~Redirection() { dup2(before_.get(), standard_); }

 private:
  int standard_;
  Descriptor before_;
};

struct Ends {
  Descriptor reading;
  Descriptor writing;
};

Ends ends_of(std::string_view kind) {
  std::array<int, 2> ends{};
  termios raw{};
  cfmakeraw(&raw);
  const int status = kind == "pipe"     ? ::pipe(ends.data())
                     : kind == "socket" ? socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data())
                                        : openpty(&ends[0], &ends[1], nullptr, &raw, nullptr);
  EXPECT_EQ(status, 0) << kind;
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

// One loop is both the writer and the reader, so a write that blocked would hang.
TEST(StandardStreams, NeverBlockAndLeaveTheFlagsAlone) {
  for (const std::string_view kind : {"pipe", "socket", "terminal"}) {
    const Ends ends = ends_of(kind);
    const std::string text = patterned(mebibyte);
    std::string heard;
    int flags = 0;
    {
      const Redirection input(STDIN_FILENO, ends.reading);
      const Redirection output(STDOUT_FILENO, ends.writing);
      block_on([&]() -> Promise<void> {
        standard_output().write(text);
        flags = fcntl(STDOUT_FILENO, F_GETFL);
        heard = co_await standard_input().read_exactly(text.size());
        flags |= fcntl(STDIN_FILENO, F_GETFL);
      });
    }
    EXPECT_TRUE(heard == text) << kind;
    EXPECT_EQ(flags & O_NONBLOCK, 0) << kind;
  }
}

TEST(StandardStreams, OutputsThatLeadToOnePlaceKeepTheirOrder) {
  for (const std::string_view kind : {"pipe", "socket", "terminal"}) {
    const Ends ends = ends_of(kind);
    const std::string text = patterned(mebibyte);
    std::string heard;
    {
      const Redirection input(STDIN_FILENO, ends.reading);
      const Redirection output(STDOUT_FILENO, ends.writing);
      const Redirection errors(STDERR_FILENO, ends.writing);
      block_on([&]() -> Promise<void> {
        standard_output().write(text);
        standard_output().close();
        standard_error().write("last");
        heard = co_await standard_input().read_exactly(text.size() + 4);
      });
    }
    EXPECT_TRUE(heard == text + "last") << kind;
  }
}

TEST(StandardStreams, FilesKeepTheirOffsetAndAppend) {
  const SocketFolder folder;
  std::ofstream(folder / "in") << "skipped\ncopied\n";
  std::ofstream(folder / "out") << "before\n";
  {
    const Descriptor from(open((folder / "in").c_str(), O_RDONLY));
    lseek(from.get(), 8, SEEK_SET);
    const Redirection input(STDIN_FILENO, from);
    const Redirection output(STDOUT_FILENO, Descriptor(open((folder / "out").c_str(), O_WRONLY | O_APPEND)));
    block_on([]() -> Promise<void> {
      co_await pipe(standard_input(), standard_output());
      co_await standard_output().write("after\n");
    });
  }
  EXPECT_EQ(block_on([&] { return fs::read_file(folder / "out"); }), "before\ncopied\nafter\n");
}

TEST(StandardStreams, OutputWithoutAReaderFailsAndRaisesNoSignal) {
  const Redirection errors(STDERR_FILENO, ends_of("pipe").writing);
  EXPECT_EQ(code_of(failure_of([] { block_on([] { standard_error().write("lost"); }); })), std::errc::broken_pipe);
}

TEST(StandardStreams, InputIsTakenOnlyWhileAReadWaits) {
  const Ends ends = ends_of("pipe");
  const Redirection input(STDIN_FILENO, ends.reading);
  block_on(
      [&]() -> Promise<void> {
        const auto read = [](const std::stop_token& token) { return standard_input().read_line(token); };
        EXPECT_EQ(code_of(co_await with_timeout(1h, read).settled()), errc::timed_out);
        EXPECT_EQ(write(ends.writing.get(), "mine", 4), 4);
        co_await sleep_for(1h);
      },
      virtual_time());
  std::array<char, 8> left{};
  fcntl(STDIN_FILENO, F_SETFL, O_NONBLOCK);
  EXPECT_EQ(read(STDIN_FILENO, left.data(), left.size()), 4);
}

}  // namespace
}  // namespace rondo::testing
