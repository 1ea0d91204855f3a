#include <fcntl.h>
#include <sys/stat.h>

#include <atomic>
#include <thread>

#include "files.hpp"
#include "support/eventually.hpp"

namespace rondo::testing {

using Paths = InDirectory;

TEST_F(Paths, StatFollowsLinksAndLstatDoesNot) {
  std::filesystem::permissions(put("f", "12345"), static_cast<std::filesystem::perms>(0640));
  const std::array<timespec, 2> times{{{1, 0}, {1'000'000'000, 5000}}};
  utimensat(AT_FDCWD, at("f").c_str(), times.data(), 0);
  std::filesystem::create_symlink("f", at("link"));

  const fs::Stats stats = block_on([&] { return fs::stat(at("link")); });
  EXPECT_TRUE(stats.is_file());
  EXPECT_EQ(stats.size, 5);
  EXPECT_EQ(static_cast<int>(stats.permissions), 0640);
  EXPECT_EQ(stats.modified.time_since_epoch(), 1'000'000'000s + 5us);
  EXPECT_TRUE(block_on([&] { return fs::lstat(at("link")); }).is_symlink());
}

TEST_F(Paths, ListGivesSortedNamesWithTheirOwnTypes) {
  using enum std::filesystem::file_type;
  put("\xff\n", "");
  put(".hidden", "");
  std::filesystem::create_directory(at("b"));
  std::filesystem::create_symlink("b", at("a"));
  mkfifo(at("Z").c_str(), 0600);

  Log names;
  std::vector<std::filesystem::file_type> types;
  for (const fs::Entry& entry : block_on([&] { return fs::list(at("")); })) {
    names.push_back(entry.name);
    types.push_back(entry.type);
  }
  EXPECT_EQ(names, (Log{".hidden", "Z", "a", "b", "\xff\n"}));
  EXPECT_EQ(types, (std::vector{regular, fifo, symlink, directory, regular}));
}

TEST_F(Paths, MakeDirectoryMakesParentsOnlyWhenRecursive) {
  expect_error(rejection([&] { return fs::make_directory(at("a/b")); }), std::errc::no_such_file_or_directory,
               subject("fs::make_directory", "a/b"));
  block_on([&] { return fs::make_directory(at("a")); });
  expect_error(rejection([&] { return fs::make_directory(at("a")); }), std::errc::file_exists, "fs::make_directory");
  // Several at once, as concurrent requests for one cache folder would.
  block_on([&] {
    for (int copy = 0; copy < 8; ++copy) fs::make_directory(at("a/b/c/"), fs::recursive);
  });
  EXPECT_TRUE(std::filesystem::is_directory(at("a/b/c")));
  expect_error(rejection([&] { return fs::make_directory(put("f", "") / "d", fs::recursive); }),
               std::errc::not_a_directory, subject("fs::make_directory", "f/d"));
}

TEST_F(Paths, RenameReplacesAndNamesBothPaths) {
  block_on([&] { return fs::rename(put("new", "new"), put("f", "old")); });
  EXPECT_EQ(contents("f"), "new");
  expect_error(rejection([&] { return fs::rename(at("new"), at("f")); }), std::errc::no_such_file_or_directory,
               subject("fs::rename", "new") + subject(" to", "f"));
  expect_error(rejection([&] { return fs::rename(at("f"), at("g").string() + '\0'); }), std::errc::invalid_argument,
               "NUL");
}

TEST_F(Paths, RemoveTakesContentsOnlyWhenRecursive) {
  std::filesystem::create_directories(at("a/empty"));
  block_on([&] { return fs::remove(at("a/empty")); });
  block_on([&] { return fs::remove(put("a/gone", "")); });
  EXPECT_TRUE(std::filesystem::is_empty(at("a")));
  put("a/f", "");
  expect_error(rejection([&] { return fs::remove(at("a")); }), std::errc::directory_not_empty,
               subject("fs::remove", "a"));
  block_on([&] { return fs::remove(at("a"), fs::recursive); });
  expect_error(rejection([&] { return fs::remove(at("a"), fs::recursive); }), std::errc::no_such_file_or_directory,
               subject("fs::remove", "a"));
}

TEST_F(Paths, RecursiveRemoveTakesNothingOutsideItsPath) {
  std::filesystem::create_directories(at("kept/inner"));
  std::filesystem::create_directory(at("tree"));
  put("kept/f", "safe");
  std::filesystem::create_symlink("../kept", at("tree/link"));
  std::filesystem::create_symlink("kept", at("link"));

  block_on([&] { return fs::remove(at("tree"), fs::recursive); });
  block_on([&] { return fs::remove(at("link/"), fs::recursive); });
  for (const char* name : {"kept/.", "kept/inner/../"}) {
    expect_error(rejection([&] { return fs::remove(at(name), fs::recursive); }), std::errc::invalid_argument,
                 subject("fs::remove", name));
  }
  EXPECT_EQ(contents("kept/f"), "safe");
  EXPECT_EQ(block_on([&] { return fs::list(at("")); }).size(), 1);
}

TEST_F(Paths, RecursiveRemoveIsNotFailedByOthersInTheSameTree) {
  for (int round = 0; round < 10; ++round) {
    for (int folder = 0; folder < 10; ++folder) {
      const std::string name = "tree/" + std::to_string(folder) + "/inner/";
      std::filesystem::create_directories(at(name));
      for (int file = 0; file < 10; ++file) put(name + std::to_string(file), "");
    }
    std::atomic<bool> has_begun = false;
    const std::jthread other([&](const std::stop_token& stop) {
      for (int step = 0; !stop.stop_requested(); ++step) {
        const std::string name = "tree/" + std::to_string(step % 10) + "/inner/";
        unlink(at(name + std::to_string(step / 10 % 10)).c_str());
        put(name + std::to_string((step / 10 + 5) % 10), "");
        has_begun = true;
      }
    });
    ASSERT_TRUE(eventually([&] { return has_begun.load(); }));
    block_on([&] { return fs::remove(at("tree"), fs::recursive); });
    ASSERT_EQ(names_in(), Log{});
  }
}

TEST_F(Paths, RecursiveMakeDirectoryIsNotFailedByARemovedParent) {
  const std::jthread other([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      for (const char* name : {"a/b/c", "a/b", "a"}) rmdir(at(name).c_str());
    }
  });
  const auto failure = rejection([&]() -> Promise<void> {
    for (int round = 0; round < 200; ++round) co_await fs::make_directory(at("a/b/c"), fs::recursive);
  });
  EXPECT_FALSE(failure) << describe(failure);
}

TEST_F(Paths, RecursiveMakeDirectoryGivesUpWhereRetryingCannotHelp) {
  const auto failure = [](const std::filesystem::path& path) {
    return rejection([&] { return fs::make_directory(path, fs::recursive); });
  };
  std::filesystem::create_symlink("nowhere", at("dangling"));
  expect_error(failure(at("dangling/d")), std::errc::file_exists, "dangling/d");
  expect_error(failure(put("f", "")), std::errc::file_exists, "fs::make_directory");
  expect_error(failure(""), std::errc::no_such_file_or_directory, "fs::make_directory");

  std::filesystem::create_directory(at("gone"));
  const int gone = ::open(at("gone").c_str(), O_PATH);
  std::filesystem::remove(at("gone"));
  expect_error(failure("/proc/self/fd/" + std::to_string(gone) + "/d"), std::errc::no_such_file_or_directory, "/d");
  close(gone);
}

TEST_F(Paths, ATreeMayBeDeeperThanThereAreDescriptors) {
  std::string deep;
  for (int level = 0; level < 1100; ++level) deep += "d/";
  const LoweredLimit limit(RLIMIT_NOFILE, 200);
  block_on([&] { return fs::make_directory(at(deep), fs::recursive); });
  EXPECT_TRUE(std::filesystem::is_directory(at(deep)));
  block_on([&] { return fs::remove(at("d"), fs::recursive); });
  EXPECT_EQ(names_in(), Log{});
}

TEST_F(Paths, ErrorsNameTheOperationAndThePath) {
  std::filesystem::create_symlink("loop", at("loop"));
  expect_error(rejection([&] { return fs::stat(at("loop")); }), std::errc::too_many_symbolic_link_levels,
               subject("fs::stat", "loop"));
  expect_error(rejection([&] { return fs::list(put("f", "")); }), std::errc::not_a_directory, subject("fs::list", "f"));
}

}  // namespace rondo::testing
