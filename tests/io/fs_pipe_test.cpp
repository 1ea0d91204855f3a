#include <sys/stat.h>

#include <thread>

#include "files.hpp"

namespace rondo::testing {

class Pipes : public InDirectory {
 protected:
  Pipes() { mkfifo(pipe_.c_str(), 0600); }
  const std::filesystem::path pipe_ = at("pipe");
};

// Virtual time stands still while a request is in the thread pool, so a sleep ends only when all of them are waiting
// for the pipe.

TEST_F(Pipes, AReaderWaitsForTheFirstWriter) {
  const std::string bytes = noise(500'000);
  const auto main = [&] {
    sleep_for(1s).then([&] { return fs::write_file(pipe_, bytes); });
    return fs::read_file(pipe_);
  };
  EXPECT_TRUE(block_on(main, virtual_time()) == bytes);
}

TEST_F(Pipes, AWriterWaitsForTheFirstReader) {
  const auto main = [&] {
    fs::write_file(pipe_, "late");
    return sleep_for(1s).then([&] { return fs::read_file(pipe_); });
  };
  EXPECT_EQ(block_on(main, virtual_time()), "late");
}

TEST_F(Pipes, AReadGivesWhatIsThereAndATimeoutLosesNothing) {
  Log log;
  const auto main = [&]() -> Promise<void> {
    const fs::File reader = co_await fs::open(pipe_);
    const fs::File writer = co_await fs::open(pipe_, "w");
    const auto impatient = with_timeout(1s, [&](std::stop_token token) { return reader.read(100, token); });
    const auto patient = reader.read(100);
    const auto result = co_await impatient.settled();
    EXPECT_EQ(code_of(result), errc::timed_out);
    co_await writer.write("abc");
    log.push_back(co_await patient);
    co_await writer.close();
    log.push_back(co_await reader.read(100));
  };
  block_on(main, virtual_time());
  EXPECT_EQ(log, (Log{"abc", ""}));
}

TEST_F(Pipes, WaitingTakesNoThreadAndDoesNotDelayTheLoopsEnd) {
  const int code = run([&] {
    for (int reader = 0; reader < 16; ++reader) fs::read_file(pipe_);
    fs::read_file(put("f", "7")).then([](const std::string& text) { exit_loop(std::stoi(text)); });
  });
  EXPECT_EQ(code, 7);
}

TEST_F(Pipes, AReaderThatLeavesFailsTheWriteAndNotTheProcess) {
  const auto failure = rejection([&] {
    fs::open(pipe_).then([](fs::File reader) { return reader.read(1); });
    return fs::write_file(pipe_, noise(1'000'000));
  });
  expect_error(failure, std::errc::broken_pipe, subject("fs::write_file", "pipe"));
}

TEST_F(Pipes, AnotherThreadCanCancelTheWait) {
  std::stop_source source;
  const auto main = [&] {
    set_timeout([&] { std::jthread([&] { source.request_stop(); }); }, 1s);
    return fs::read_file(pipe_, source.get_token());
  };
  expect_error(rejection(main, virtual_time()), std::errc::operation_canceled, subject("fs::read_file", "pipe"));
}

}  // namespace rondo::testing
