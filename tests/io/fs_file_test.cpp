#include <sys/stat.h>
#include <unistd.h>

#include <limits>
#include <thread>

#include "files.hpp"

namespace rondo::testing {

using OpenFiles = InDirectory;

TEST_F(OpenFiles, ReadInPiecesUntilTheEnd) {
  const auto pieces = block_on([&] {
    return fs::open(put("f", "abcdefg")).then([](fs::File file) {
      return all(std::vector{file.read(3), file.read(0), file.read(3), file.read(3), file.read(3)});
    });
  });
  EXPECT_EQ(pieces, (Log{"abc", "", "def", "g", ""}));
}

TEST_F(OpenFiles, AHugeCountCostsOnlyWhatIsThere) {
  const std::string bytes = noise(200'000);
  const std::string read = block_on([&] {
    return fs::open(put("f", bytes)).then([](fs::File file) { return file.read(std::numeric_limits<size_t>::max()); });
  });
  EXPECT_TRUE(read == bytes);
  EXPECT_LT(read.capacity(), 2 * bytes.size());
}

TEST_F(OpenFiles, WritesKeepTheirOrderAndFinishAfterTheFileIsDropped) {
  std::string expected;
  block_on([&] {
    return fs::open(at("f"), fs::Mode::write).then([&](fs::File file) {
      for (int index = 0; index < 300; ++index) {
        const std::string piece = std::string(index % 7 == 0 ? 20'000 : 1, 'x') + std::to_string(index);
        expected += piece;
        file.write(piece);
      }
      file.sync();
    });
  });
  EXPECT_TRUE(contents("f") == expected);
}

TEST_F(OpenFiles, ReadAtAndWriteAtLeaveThePositionAlone) {
  const auto pieces = block_on([&] {
    return fs::open(put("f", "0123456789"), "r+").then([](fs::File file) {
      const auto first = file.read(2);
      file.write_at(3, "xy");
      file.write_at(11, "z");
      return all(std::vector{first, file.read_at(4, 3), file.read_at(9, 100), file.read_at(50, 1), file.read(2)});
    });
  });
  EXPECT_EQ(pieces, (Log{"01", "y56", std::string("9\0z", 3), "", "2x"}));
}

TEST_F(OpenFiles, ReadAtGivesMoreThanOnePiece) {
  const std::string bytes = noise(300'000);
  const auto read = [](fs::File file) { return file.read_at(7, 200'000); };
  EXPECT_TRUE(block_on([&] { return fs::open(put("f", bytes)).then(read); }) == bytes.substr(7, 200'000));
}

TEST_F(OpenFiles, AnOffsetThatCannotBeHonouredIsRefused) {
  const auto failure = [&](const std::string& name, const char* mode, auto call) {
    return rejection([&] { return fs::open(at(name), mode).then(call); });
  };
  put("f", "old");
  mkfifo(at("pipe").c_str(), 0600);
  expect_error(failure("f", "a", [](fs::File file) { return file.write_at(0, "x"); }), std::errc::invalid_argument,
               "opened to append");
  expect_error(failure("f", "r", [](fs::File file) { return file.read_at(UINT64_MAX, 1); }),
               std::errc::invalid_argument, subject("File::read_at", "f"));
  expect_error(failure("pipe", "r", [](fs::File file) { return file.read_at(0, 1); }), std::errc::invalid_seek,
               subject("File::read_at", "pipe"));
  EXPECT_EQ(contents("f"), "old");
}

TEST_F(OpenFiles, StatComesAfterEarlierWritesAndNeedsNoName) {
  const fs::Stats stats = block_on([&] {
    return fs::open(at("f"), "w").then([&](fs::File file) {
      std::filesystem::remove(at("f"));
      file.write("12345");
      return file.stat();
    });
  });
  EXPECT_TRUE(stats.is_file());
  EXPECT_EQ(stats.size, 5);
}

TEST_F(OpenFiles, ModesDoAsInNode) {
  const auto after_writing = [&](auto mode) {
    block_on([&] { return fs::open(put("f", "old"), mode).then([](fs::File file) { return file.write("N"); }); });
    return contents("f");
  };
  EXPECT_EQ((Log{after_writing("w"), after_writing("w+"), after_writing(fs::Mode::write)}), Log(3, "N"));
  EXPECT_EQ((Log{after_writing("a"), after_writing("as+"), after_writing(fs::Mode::append)}), Log(3, "oldN"));
  EXPECT_EQ((Log{after_writing("r+"), after_writing(fs::Mode::read_write)}), Log(2, "Nld"));
  expect_error(failure_of([&] { after_writing("r"); }), std::errc::bad_file_descriptor, subject("File::write", "f"));
  for (const char* mode : {"wx", "ax+"}) {
    expect_error(failure_of([&] { after_writing(mode); }), std::errc::file_exists, subject("fs::open", "f"));
  }
  expect_error(failure_of([&] { after_writing(fs::Mode::create_new); }), std::errc::file_exists, "fs::open");
  for (const char* mode : {"", "rw", "ww", "+", "rx", "wb"}) {
    expect_error(failure_of([&] { after_writing(mode); }), std::errc::invalid_argument, "is no mode");
    EXPECT_EQ(contents("f"), "old");
  }
}

TEST_F(OpenFiles, CloseComesAfterEarlierCallsAndFailsLaterOnes) {
  const auto results = block_on([&] {
    return fs::open(at("f"), "w").then([](fs::File file) {
      return all_settled(std::vector{file.write("a"), file.close(), file.write("b"), file.sync(), file.close()});
    });
  });
  EXPECT_TRUE(results[0] && results[1] && results[4]);
  EXPECT_EQ(code_of(results[2]), errc::closed);
  EXPECT_PRED2(mentions, describe(results[3].error()), subject("File::sync", "f"));
  EXPECT_EQ(contents("f"), "a");
}

TEST_F(OpenFiles, DroppingTheLastCopyClosesIt) {
  std::vector<std::ptrdiff_t> extra;
  block_on([&]() -> Promise<void> {
    const std::ptrdiff_t before = descriptors_in_use();
    fs::File file = co_await fs::open(put("f", "x"));
    fs::File copy = file;
    file = {};
    extra.push_back(descriptors_in_use() - before);
    copy = {};
    extra.push_back(descriptors_in_use() - before);
  });
  EXPECT_EQ(extra, (std::vector<std::ptrdiff_t>{1, 0}));
}

TEST_F(OpenFiles, TheLoopsEndClosesAFileThatIsStillHeld) {
  const std::ptrdiff_t before = descriptors_in_use();
  const fs::File file = block_on([&] { return fs::open(at("f"), "w"); });
  EXPECT_EQ(descriptors_in_use(), before);
  EXPECT_THROW(file.write("late"), Error);
}

TEST_F(OpenFiles, AnotherThreadMayDropItButNotUseIt) {
  std::error_code code;
  block_on([&]() -> Promise<void> {
    fs::File file = co_await fs::open(at("f"), "w");
    std::jthread([&code, file = std::move(file)] { code = code_of(failure_of([&] { file.sync(); })); });
  });
  EXPECT_EQ(code, errc::wrong_thread);
  EXPECT_THROW(fs::File().read(1), Error);
}

// Stops a read only when it has moved the file's position.
class CancelledReads : public InDirectory {
 protected:
  static bool has_been_read(const std::filesystem::path& path) {
    for (const auto& link : std::filesystem::directory_iterator("/proc/self/fd")) {
      std::error_code gone;
      if (!std::filesystem::equivalent(link, path, gone)) continue;
      return lseek(std::stoi(link.path().filename()), 0, SEEK_CUR) != 0;
    }
    return false;
  }

  Promise<fs::File> open_and_cancel_a_read() {
    const fs::File file = co_await fs::open(put("f", "0123456789"), "r+");
    std::stop_source source;
    const auto read = file.read(6, source.get_token());
    while (!has_been_read(at("f"))) std::this_thread::yield();
    source.request_stop();
    const auto result = co_await read.settled();
    EXPECT_EQ(code_of(result), errc::cancelled);
    co_return file;
  }
};

TEST_F(CancelledReads, LoseNoBytes) {
  const auto pieces = block_on([&] {
    return open_and_cancel_a_read().then(
        [](fs::File file) { return all(std::vector{file.read(2), file.read(1), file.read(5), file.read(5)}); });
  });
  EXPECT_EQ(pieces, (Log{"01", "2", "34567", "89"}));
}

TEST_F(CancelledReads, DoNotMoveTheNextWrite) {
  const std::string rest = block_on([&] {
    return open_and_cancel_a_read().then([](fs::File file) {
      file.read(2);
      file.write("xx");
      return file.read();
    });
  });
  EXPECT_EQ(rest, "456789");
  EXPECT_EQ(contents("f"), "01xx456789");
}

TEST_F(CancelledReads, DoNotHideAWriteAt) {
  const std::string read = block_on([&] {
    return open_and_cancel_a_read().then([](fs::File file) {
      file.write_at(1, "x");
      return file.read(3);
    });
  });
  EXPECT_EQ(read, "0x2");
}

TEST_F(OpenFiles, ACancelledWriteThatWasWaitingItsTurnWritesNothing) {
  const auto results = block_on([&] {
    return fs::open(at("f"), "w").then([](fs::File file) {
      std::stop_source source;
      std::vector writes{file.write("a"), file.write("b", source.get_token()), file.write("c")};
      source.request_stop();
      return all_settled(std::move(writes));
    });
  });
  EXPECT_EQ(code_of(results[1]), errc::cancelled);
  EXPECT_EQ(contents("f"), "ac");
}

}  // namespace rondo::testing
