#include <thread>

#include "files.hpp"

namespace rondo::testing {

using WholeFiles = InDirectory;

TEST_F(WholeFiles, ReadBackWhatWasWrittenAtEverySize) {
  for (const std::size_t size : {0, 1, 65535, 65536, 65537, 5'000'000, 3}) {
    const std::string bytes = noise(size);
    block_on([&] { return fs::write_file(at("f"), bytes); });
    EXPECT_TRUE(contents("f") == bytes) << size;
    EXPECT_TRUE(block_on([&] { return fs::read_file(at("f")); }) == bytes) << size;
  }
}

TEST_F(WholeFiles, AppendCreatesThenAdds) {
  block_on([&] { return fs::append_file(at("f"), "one "); });
  block_on([&] { return fs::append_file(at("f"), "two"); });
  EXPECT_EQ(contents("f"), "one two");
}

TEST_F(WholeFiles, TheCallbackRunsInThePollPhaseBeforeItsTicksAndImmediates) {
  Log log;
  run([&] {
    fs::read_file(put("f", "read"), [&, move_only = std::make_unique<int>()](Result<std::string> bytes) {
      EXPECT_EQ(phase(), Phase::poll);
      set_immediate([&] { log.emplace_back("immediate"); });
      queue_microtask([&] { log.emplace_back("microtask"); });
      next_tick([&] { log.emplace_back("tick"); });
      log.push_back(*bytes);
    });
  });
  EXPECT_EQ(log, (Log{"read", "tick", "microtask", "immediate"}));
}

TEST_F(WholeFiles, ACoroutineCallbackKeepsItsCaptures) {
  std::string seen;
  run([&] {
    fs::read_file(put("f", "!"), [&seen, text = std::string(40, 'x')](Result<std::string> bytes) -> Promise<void> {
      co_await yield();
      seen = text + *bytes;
    });
  });
  EXPECT_EQ(seen, std::string(40, 'x') + "!");
}

TEST_F(WholeFiles, AThrowingCallbackIsUncaught) {
  const auto failure = rejection([&] { fs::read_file(at("none"), [](Result<std::string> bytes) { bytes.value(); }); });
  expect_error(failure, std::errc::no_such_file_or_directory, subject("fs::read_file", "none"));
}

TEST_F(WholeFiles, ReadFilesWhoseSizeIsGivenAsZero) {
  ASSERT_EQ(std::filesystem::file_size("/proc/self/status"), 0);
  EXPECT_PRED2(mentions, block_on([] { return fs::read_file("/proc/self/status"); }), "nonvoluntary_ctxt_switches");
}

TEST_F(WholeFiles, ErrorsNameTheOperationAndThePath) {
  expect_error(rejection([&] { return fs::read_file(at("")); }), std::errc::is_a_directory,
               subject("fs::read_file", ""));
  expect_error(rejection([&] { return fs::write_file(at("no/f"), "x"); }), std::errc::no_such_file_or_directory,
               subject("fs::write_file", "no/f"));
  expect_error(rejection([&] { return fs::append_file("/dev/full", "x"); }), std::errc::no_space_on_device,
               "fs::append_file '/dev/full'");
  expect_error(failure_of([] { fs::read_file("f"); }), make_error_code(errc::no_loop).default_error_condition(),
               "fs::read_file");
}

TEST_F(WholeFiles, OddNamesWork) {
  const std::string name = "-a b\n\\\xff\xfe%s";
  block_on([&] { return fs::write_file(at(name), "odd"); });
  EXPECT_EQ(contents(name), "odd");
  EXPECT_EQ(block_on([&] { return fs::read_file(at(name)); }), "odd");
}

TEST_F(WholeFiles, ANulInThePathFailsInThePendingPhaseAndTouchesNothing) {
  const std::string path = put("f", "kept").string() + '\0' + "x";
  expect_error(rejection([&] { return fs::write_file(path, "lost"); }), std::errc::invalid_argument, "f\\0x'");
  EXPECT_EQ(contents("f"), "kept");
  std::optional<Phase> heard;
  run([&] { fs::read_file(path, [&](const Result<std::string>&) { heard = phase(); }); });
  EXPECT_EQ(heard, Phase::pending);
}

TEST_F(WholeFiles, AWritePastTheSizeLimitRejectsAndRaisesNoSignal) {
  const LoweredLimit limit(RLIMIT_FSIZE, 1000);
  const auto on_file = [&](auto write) { return rejection([&] { return fs::open(at("f"), "w").then(write); }); };
  for (const auto& failure : {rejection([&] { return fs::write_file(at("f"), noise(1500)); }),
                              rejection([&] { return fs::append_file(at("f"), noise(1500)); }),
                              on_file([](fs::File file) { return file.write(noise(1500)); }),
                              on_file([](fs::File file) { return file.write_at(1000, "x"); })}) {
    expect_error(failure, std::errc::file_too_large, at("f"));
  }
}

TEST_F(WholeFiles, LargeAppendsFromSeveralLoopsStayWhole) {
  constexpr std::size_t size = 9 << 20;
  for (int round = 0; round < 4; ++round) {
    put("log", "");
    std::vector<std::jthread> loops;
    for (const char letter : {'a', 'b', 'c', 'd'}) {
      loops.emplace_back([&, letter] {
        block_on([&] {
          if (letter < 'c') return fs::append_file(at("log"), std::string(size, letter));
          return fs::open(at("log"), "a").then([=](fs::File file) { return file.write(std::string(size, letter)); });
        });
      });
    }
    loops.clear();
    const std::string log = contents("log");
    ASSERT_EQ(log.size(), 4 * size);
    for (std::size_t at = 0; at < log.size(); at += size)
      ASSERT_TRUE(log.substr(at, size) == std::string(size, log[at]));
  }
}

TEST_F(WholeFiles, WritesToOnePathKeepTheirOrder) {
  std::string expected = "head";
  block_on([&] {
    fs::write_file(at("log"), noise(1'000'000));
    fs::write_file(at("log"), expected);
    for (int line = 0; line < 200; ++line) {
      expected += std::to_string(line);
      fs::append_file(at("log"), std::to_string(line));
    }
  });
  EXPECT_TRUE(contents("log") == expected);
}

TEST_F(WholeFiles, AFileLargerThanMemoryIsRefused) {
  std::filesystem::resize_file(put("f", ""), std::uintmax_t{8} << 40U);
  expect_error(rejection([&] { return fs::read_file(at("f")); }), std::errc::file_too_large, "fs::open");
}

TEST_F(WholeFiles, AnEndlessFileIsRefused) {
  if (RONDO_SANITIZED) GTEST_SKIP() << "a sanitizer would need several gigabytes";
  expect_error(rejection([] { return fs::read_file("/dev/zero"); }), std::errc::file_too_large, "1 GiB");
}

TEST_F(WholeFiles, ReadPastTwoGigabytes) {
  if (RONDO_SANITIZED) GTEST_SKIP() << "a sanitizer would need several gigabytes";
  constexpr std::size_t size = (std::size_t{2} << 30U) + 10;
  std::filesystem::resize_file(put("f", "start"), size);
  block_on([&] { return fs::append_file(at("f"), "end"); });
  EXPECT_EQ(block_on([&] { return fs::stat(at("f")); }).size, size + 3);
  const std::string bytes = block_on([&] { return fs::read_file(at("f")); });
  EXPECT_EQ(bytes.size(), size + 3);
  EXPECT_TRUE(bytes.starts_with("start") && bytes.ends_with("end"));
}

}  // namespace rondo::testing
