// Requests that are cancelled, or whose loop ends first.
#include <thread>

#include "files.hpp"

namespace rondo::testing {

class FileRequests : public InDirectory {
 protected:
  // One of each, all on the file "f".
  std::vector<Promise<void>> start_each(const fs::File& file, const std::stop_token& token) const {
    const auto ignore = [] {};
    return {fs::read_file(at("f"), token).then(ignore),
            fs::write_file(at("f"), "new", token),
            fs::append_file(at("f"), "new", token),
            fs::open(at("f"), token).then(ignore),
            fs::open(at("f"), "w", token).then(ignore),
            fs::stat(at("f"), token).then(ignore),
            fs::lstat(at("f"), token).then(ignore),
            fs::list(at(""), token).then(ignore),
            fs::make_directory(at("d"), token),
            fs::make_directory(at("d/e"), fs::recursive, token),
            fs::rename(at("f"), at("g"), token),
            fs::remove(at("f"), token),
            fs::remove(at("f"), fs::recursive, token),
            file.read(1, token).then(ignore),
            file.write("new", token),
            file.read_at(0, 1, token).then(ignore),
            file.write_at(0, "new", token),
            file.stat(token).then(ignore),
            file.sync(token),
            file.close(token)};
  }

  void expect_each_cancelled(std::stop_source source) const {
    const auto results = block_on([&] {
      return fs::open(put("f", "old"), "r+").then([&](fs::File file) {
        auto requests = start_each(file, source.get_token());
        source.request_stop();
        return all_settled(std::move(requests));
      });
    });
    for (const Result<void>& result : results) {
      EXPECT_EQ(code_of(result), errc::cancelled);
      EXPECT_PRED2(mentions, describe(result.error()), at("").string());
    }
  }
};

TEST_F(FileRequests, StoppedBeforeTheCallChangeNothing) {
  std::stop_source source;
  source.request_stop();
  expect_each_cancelled(source);
  EXPECT_EQ(contents("f"), "old");
  EXPECT_FALSE(std::filesystem::exists(at("d")));
}

TEST_F(FileRequests, StoppedAfterTheCallReject) { expect_each_cancelled({}); }

TEST_F(FileRequests, AStopThatRacesTheResultGivesOneOutcomeOnTheLoop) {
  put("f", "bytes");
  constexpr int rounds = 200;
  int outcomes = 0;
  block_on([&]() -> Promise<void> {
    const auto loop_thread = std::this_thread::get_id();
    for (int round = 0; round < rounds; ++round) {
      std::stop_source source;
      const std::jthread stopper([&] { source.request_stop(); });
      const auto made = make_promise();
      const auto count = [&, resolver = made.resolver](Result<std::string> result) {
        EXPECT_EQ(std::this_thread::get_id(), loop_thread);
        EXPECT_TRUE(result ? *result == "bytes" : code_of(result) == errc::cancelled);
        ++outcomes;
        resolver.resolve();
      };
      fs::read_file(at("f"), count, source.get_token());
      co_await made.promise;
    }
  });
  EXPECT_EQ(outcomes, rounds);
}

TEST_F(FileRequests, OutWhenTheLoopEndsRunNoCallbackAndKeepNothing) {
  const auto capture = std::make_shared<int>();
  for (int round = 0; round < 20; ++round) {
    const std::stop_source source;
    const int code = run([&] {
      fs::open(put("f", "old"), "r+").then([&](fs::File file) {
        start_each(file, source.get_token());
        fs::read_file("/dev/zero", [capture](const Result<std::string>&) { ADD_FAILURE(); });
        fs::read_file("f", [capture](const Result<std::string>&) { ADD_FAILURE(); }, already_stopped());
        exit_loop(3);
      });
    });
    EXPECT_EQ(code, 3);
  }
  EXPECT_EQ(capture.use_count(), 1);
}

TEST_F(FileRequests, AWriteThatIsOutWhenTheLoopEndsIsFinished) {
  const std::string bytes(9'000'000, 'x');
  run([&] {
    fs::write_file(at("f"), bytes);
    exit_loop();
  });
  EXPECT_EQ(std::filesystem::file_size(at("f")), bytes.size());
}

TEST_F(FileRequests, WritesThatWaitTheirTurnWhenTheLoopEndsAreFinishedInOrder) {
  run([&] {
    fs::open(at("f"), "w").then([&](fs::File file) {
      for (const char* piece : {"a", "b", "c"}) {
        file.write(piece);
        fs::append_file(at("g"), piece);
      }
      exit_loop();
    });
  });
  EXPECT_EQ((Log{contents("f"), contents("g")}), Log(2, "abc"));
}

TEST_F(FileRequests, NoWriteFollowsAFailedOneWhenTheLoopEnds) {
  run([&] {
    fs::open(put("f", "old"), "r+").then([&](fs::File file) {
      file.write_at(UINT64_MAX, "a");
      file.write("b");
      exit_loop();
    });
  });
  EXPECT_EQ(contents("f"), "old");
}

// Room that is only reserved counts as memory, and costs the test none.
std::string roomy(const char* text, std::size_t mebibytes) {
  std::string bytes = text;
  bytes.reserve(mebibytes << 20U);
  return bytes;
}

TEST_F(FileRequests, ThatPileUpOnOneFileAreRefusedUntilItCatchesUp) {
  block_on([&]() -> Promise<void> {
    const fs::File file = co_await fs::open(at("f"), "w");
    std::vector<Promise<void>> writes(17);
    for (Promise<void>& write : writes) write = file.write(roomy("x", 16));
    const auto results = co_await all_settled(std::move(writes));
    expect_error(results.back().error(), make_error_code(errc::queue_full).default_error_condition(), "256 MiB");
    co_await file.write("!");
  });
  EXPECT_EQ(contents("f"), std::string(16, 'x') + "!");
}

TEST_F(FileRequests, ThatPileUpOnOneLoopAreRefusedButCloseIsNot) {
  if (RONDO_SANITIZED) GTEST_SKIP() << "a sanitizer would touch the gigabyte";
  block_on([&]() -> Promise<void> {
    const fs::File file = co_await fs::open(at("f"), "w");
    for (int index = 0; index < 16; ++index) fs::write_file(at(std::to_string(index)), roomy("x", 64));
    const auto refused = fs::stat(at("f"));
    refused.mark_handled();
    co_await file.close();
    EXPECT_EQ(code_of(co_await refused.settled()), errc::queue_full);
  });
}

}  // namespace rondo::testing
