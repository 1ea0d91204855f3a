// How write_file treats what is at its path.
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include <thread>

#include "files.hpp"

namespace rondo::testing {

class WriteFile : public InDirectory {
 protected:
  void write(const std::string& name, const std::string& bytes) const {
    block_on([&] { return fs::write_file(at(name), bytes); });
  }

  [[nodiscard]] auto status(const std::string& name) const {
    struct ::stat status{};
    EXPECT_EQ(::lstat(at(name).c_str(), &status), 0);
    return status;
  }
};

TEST_F(WriteFile, AFailureKeepsTheOldContentsAndLeavesNothing) {
  put("plain", "old");
  std::filesystem::create_hard_link(put("linked", "old"), at("other"));
  const LoweredLimit limit(RLIMIT_FSIZE, 1000);
  for (const char* name : {"plain", "linked", "new"}) {
    expect_error(failure_of([&] { write(name, noise(1500)); }), std::errc::file_too_large, name);
  }
  EXPECT_EQ((Log{contents("plain"), contents("linked")}), Log(2, "old"));
  EXPECT_EQ(names_in(), (Log{"linked", "other", "plain"}));
}

TEST_F(WriteFile, ACancelledOneLeavesTheOldOrTheNew) {
  const std::string bytes(20 << 20, 'x');
  std::filesystem::create_hard_link(put("linked", ""), at("other"));
  for (const char* name : {"plain", "linked"}) {
    put(name, "old");
    block_on([&]() -> Promise<void> {
      const std::stop_source source;
      set_timeout([source] { source.request_stop(); }, 1ms);
      co_await fs::write_file(at(name), bytes, source.get_token()).settled();
    });
    EXPECT_TRUE(contents(name) == "old" || contents(name) == bytes) << name;
  }
  EXPECT_EQ(names_in(), (Log{"linked", "other", "plain"}));
}

TEST_F(WriteFile, ReadersSeeOneWritersBytesWhole) {
  const std::string one(100'000, '1');
  const std::string two(50'000, '2');
  put("f", one);
  const auto write_and_read = [&](const std::string& bytes) {
    for (int round = 0; round < 15; ++round) {
      write("f", bytes);
      const std::string seen = contents("f");
      EXPECT_TRUE(seen == one || seen == two) << seen.size();
    }
  };
  const std::jthread other(write_and_read, two);
  write_and_read(one);
}

TEST_F(WriteFile, KeepsPermissionsOwnerAndAttributes) {
  put("f", "old");
  ASSERT_TRUE(geteuid() != 0 || chown(at("f").c_str(), nobody, nobody) == 0);
  chmod(at("f").c_str(), 04750);
  const bool has_attribute = setxattr(at("f").c_str(), "user.colour", "r", 1, 0) == 0;
  const auto before = status("f");
  write("f", "new");
  const auto after = status("f");
  EXPECT_NE(after.st_ino, before.st_ino);
  EXPECT_EQ(std::tie(after.st_mode, after.st_uid, after.st_gid),
            std::tie(before.st_mode, before.st_uid, before.st_gid));
  char colour = 0;
  getxattr(at("f").c_str(), "user.colour", &colour, 1);
  EXPECT_EQ(colour == 'r', has_attribute);
}

TEST_F(WriteFile, ANewFileFollowsTheUmask) {
  const mode_t usual = umask(027);
  write("f", "new");
  umask(usual);
  EXPECT_EQ(status("f").st_mode & ALLPERMS, 0640);
}

TEST_F(WriteFile, KeepsSymbolicLinksEvenIfTheyDangle) {
  std::filesystem::create_directory(at("d"));
  std::filesystem::create_symlink("d/second", at("first"));
  std::filesystem::create_symlink("target", at("d/second"));
  write("first", "made");
  std::ifstream reader(at("d/target"));
  write("first", "replaced");
  EXPECT_EQ(contents("d/target"), "replaced");
  EXPECT_EQ(reader.get(), 'm');
  EXPECT_TRUE(std::filesystem::is_symlink(at("first")) && std::filesystem::is_symlink(at("d/second")));

  std::filesystem::create_symlink("loop", at("loop"));
  expect_error(failure_of([&] { write("loop", ""); }), std::errc::too_many_symbolic_link_levels, "loop");
}

TEST_F(WriteFile, KeepsHardLinks) {
  std::filesystem::create_hard_link(put("f", "old"), at("other"));
  for (const char* bytes : {"longer than before", "short", ""}) {
    write("f", bytes);
    EXPECT_EQ(contents("other"), bytes);
  }
}

TEST_F(WriteFile, ReachesTheOpenFileThatADescriptorsPathStandsFor) {
  const int descriptor = ::open(put("f", "old").c_str(), O_RDONLY);
  const auto before = status("f");
  block_on([&] { return fs::write_file("/dev/fd/" + std::to_string(descriptor), "new"); });
  close(descriptor);
  EXPECT_EQ(status("f").st_ino, before.st_ino);
  EXPECT_EQ(contents("f"), "new");
}

TEST_F(WriteFile, WritesToAFileOfTheKernels) {
  const std::string usual = block_on([] { return fs::read_file("/proc/self/comm"); });
  block_on([] { return fs::write_file("/proc/self/comm", "renamed"); });
  EXPECT_EQ(block_on([] { return fs::read_file("/proc/self/comm"); }), "renamed\n");
  block_on([&] { return fs::write_file("/proc/self/comm", usual.substr(0, usual.size() - 1)); });
}

TEST_F(WriteFile, TakesTheLongestNameAndRefusesADirectory) {
  const std::string name(255, 'n');
  std::ifstream reader(put(name, "old"));
  write(name, "new");
  EXPECT_EQ(contents(name), "new");
  EXPECT_EQ(reader.get(), 'o');
  expect_error(failure_of([&] { write(name + "n", ""); }), std::errc::filename_too_long, name);
  for (const char* directory : {"", "absent/"}) {
    expect_error(failure_of([&] { write(directory, ""); }), std::errc::is_a_directory, "fs::write_file");
  }
  EXPECT_EQ(names_in(), Log{name});
}

TEST_F(WriteFile, ObeysTheFilesPermissionsAndNotItsDirectorys) {
  if (RONDO_SANITIZED) GTEST_SKIP() << "a sanitizer cannot follow a forked child's threads";
  chmod(at("").c_str(), 0777);
  chmod(put("anothers", "old").c_str(), 0666);
  const int outcome = status_of_child([&] {
    give_up_root();
    chmod(put("read-only", "old").c_str(), 0444);
    expect_error(failure_of([&] { write("read-only", "new"); }), std::errc::permission_denied, "read-only");
    write("anothers", "new");

    std::filesystem::create_directory(at("locked"));
    put("locked/f", "old and long");
    chmod(at("locked").c_str(), 0555);
    write("locked/f", "new");
    expect_error(failure_of([&] { write("locked/g", ""); }), std::errc::permission_denied, "locked/g");
    chmod(at("locked").c_str(), 0755);
  });
  EXPECT_EQ(outcome, 0);
  EXPECT_EQ((Log{contents("read-only"), contents("anothers"), contents("locked/f")}), (Log{"old", "new", "new"}));
  EXPECT_EQ(status("anothers").st_uid, geteuid());
  EXPECT_EQ(names_in(), (Log{"anothers", "locked", "read-only"}));
}

}  // namespace rondo::testing
