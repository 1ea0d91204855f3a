#include <gtest/gtest.h>
#include <sys/resource.h>
#include <unistd.h>

#include <rondo/rondo.hpp>

#include "support/support.hpp"

namespace rondo::chaos {
namespace {

void expect_no_space(const Result<void>& result) {
  EXPECT_EQ(testing::code_of(result), std::errc::no_space_on_device);
  EXPECT_TRUE(testing::mentions(describe(result.error()), "/dev/full")) << describe(result.error());
}

TEST(FullDisk, EachWayOfWritingNamesTheFileAndTheCause) {
  block_on([]() -> Promise<void> {
    expect_no_space(co_await fs::write_file("/dev/full", "bytes").settled());
    expect_no_space(co_await fs::append_file("/dev/full", "bytes").settled());

    const fs::File file = co_await fs::open("/dev/full", fs::Mode::read_write);
    Promise<void> first = file.write("one");
    Promise<void> second = file.write("two");
    second.mark_handled();
    expect_no_space(co_await first.settled());
    expect_no_space(co_await second.settled());
    const std::string zeros = co_await file.read(4);
    EXPECT_EQ(zeros, std::string(4, '\0'));
    co_await file.close();
  });
}

// A limit on file size stands in for a disk that fills up within one write.
TEST(FullDisk, AShortWriteIsNoSuccessAndWritingResumesWhenThereIsRoom) {
  const auto path = std::filesystem::path(::testing::TempDir()) / ("rondo-full-" + std::to_string(getpid()));
  constexpr std::size_t room = std::size_t{1} << 20U;
  const auto write = [&] { block_on([&] { return fs::write_file(path, std::string(2 * room, 'x')); }); };

  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit small{.rlim_cur = room, .rlim_max = usual.rlim_max};
  setrlimit(RLIMIT_FSIZE, &small);
  const std::exception_ptr failure = testing::failure_of(write);
  setrlimit(RLIMIT_FSIZE, &usual);

  EXPECT_EQ(testing::code_of(failure), std::errc::file_too_large);
  write();
  EXPECT_EQ(std::filesystem::file_size(path), 2 * room);
  std::filesystem::remove(path);
}

}  // namespace
}  // namespace rondo::chaos
