// The thread pool in a forked child, at the process's exit, and when it gets no threads.
#include <rondo/net.hpp>

#include "files.hpp"

namespace rondo::testing {

class ChildUsingFiles : public InDirectory {
 protected:
  void SetUp() override {
    if (RONDO_SANITIZED) GTEST_SKIP() << "a sanitizer cannot follow a forked child's threads";
    use_the_threads();
  }

  void use_the_threads() const {
    block_on([&] { return fs::append_file(at("f"), "x"); });
  }
};

TEST_F(ChildUsingFiles, CanExitWithoutUsingThem) {
  EXPECT_EQ(status_of_child([] {}), 0);
}

TEST_F(ChildUsingFiles, GetsThreadsOfItsOwn) {
  EXPECT_EQ(status_of_child([&] { use_the_threads(); }), 0);
  use_the_threads();
  EXPECT_EQ(contents("f"), "xxx");
}

TEST_F(ChildUsingFiles, CanLookUpNamesAsItsParentDid) {
  const auto look_up = [] { EXPECT_FALSE(block_on([] { return net::resolve("localhost"); }).empty()); };
  look_up();
  EXPECT_EQ(status_of_child(look_up), 0);
}

TEST_F(ChildUsingFiles, CanWriteFromAStaticDestructor) {
  struct Saver {
    ~Saver() {
      block_on([this] { return fs::write_file(path, "saved"); });
    }
    std::filesystem::path path;
  };
  const int status = status_of_child([&] {
    static const Saver saver{at("f")};
    use_the_threads();
  });
  EXPECT_EQ(status, 0);
  EXPECT_EQ(contents("f"), "saved");
}

TEST_F(ChildUsingFiles, GetsAnErrorWhileNoThreadCanStart) {
  const int status = status_of_child([&] {
    give_up_root();
    const auto look = [] { return fs::stat("/"); };
    {
      const LoweredLimit limit(RLIMIT_NPROC, 0);
      expect_error(rejection(look), std::errc::resource_unavailable_try_again, "cannot start a thread");
    }
    EXPECT_TRUE(block_on(look).is_directory());
  });
  EXPECT_EQ(status, 0);
}

}  // namespace rondo::testing
