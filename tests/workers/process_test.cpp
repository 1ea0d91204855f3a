// Pools and blocking calls at the process's exit, and in a forked child.
#include <atomic>

#include "helpers.hpp"
#include "support/child_process.hpp"

namespace rondo::testing {
namespace {

class ChildUsingPools : public ::testing::Test {
 protected:
  void SetUp() override {
    if (RONDO_SANITIZED) GTEST_SKIP() << "a sanitizer cannot follow a forked child's threads";
    use_the_threads();
  }

  void use_the_threads() const {
    EXPECT_EQ(block_on([&] { return all(offload(twice, 1), offload_blocking(twice, 2), pool.run(twice, 3)); }),
              std::tuple(2, 4, 6));
  }

  Pool pool = pool_of(2);
};

TEST_F(ChildUsingPools, CanExitWithoutUsingThem) {
  EXPECT_EQ(status_of_child([&] { pool = pool_of(1); }), 0);
}

TEST_F(ChildUsingPools, GetsThreadsOfItsOwn) {
  EXPECT_EQ(status_of_child([&] { use_the_threads(); }), 0);
  use_the_threads();
}

TEST_F(ChildUsingPools, CanExitWhenForkedInsideALoop) {
  block_on([&]() -> Promise<void> {
    co_await pool.run(twice, 1);
    EXPECT_EQ(status_of_child([] {}), 0);
  });
}

TEST_F(ChildUsingPools, CanUseThemInAStaticDestructor) {
  struct Last {
    ~Last() {
      test->use_the_threads();
      _exit(HasFailure() ? 1 : 7);
    }
    const ChildUsingPools_CanUseThemInAStaticDestructor_Test* test;
  };
  const int status = status_of_child([this] {
    static const Last last{this};
    use_the_threads();
  });
  EXPECT_EQ(WEXITSTATUS(status), 7);
}

// The static is newer than the threads, and must outlive the job all the same.
void outlast_main(Signal started) {
  static std::atomic<bool> is_running = true;
  static const struct Table {
    ~Table() {
      if (is_running) _exit(2);
    }
  } table;
  started.raise();
  busy_wait(50ms);
  is_running = false;
}

TEST_F(ChildUsingPools, DestroysNoStaticUnderARunningJob) {
  const std::function<void(Signal)> ways[] = {[](Signal started) { offload(outlast_main, started); },
                                              [](Signal started) { offload_blocking(outlast_main, started); },
                                              [&](Signal started) { pool.run(outlast_main, started); }};
  for (const auto& start : ways) {
    const auto exit_meanwhile = [&] {
      const Signal started;
      start(started);
      started.wait();
      exit_loop(0);
    };
    EXPECT_EQ(status_of_child([&] { run(exit_meanwhile); }), 0);
  }
}

TEST_F(ChildUsingPools, CanExitFromAJob) {
  const auto leave = [] { std::exit(7); };
  EXPECT_EQ(WEXITSTATUS(status_of_child([&] { run([&] { return offload(leave); }); })), 7);
  EXPECT_EQ(WEXITSTATUS(status_of_child([&] { run([&] { return offload_blocking(leave); }); })), 7);
}

TEST_F(ChildUsingPools, CanExitWhenForkedInsideABlockingCall) {
  EXPECT_EQ(block_on([] { return offload_blocking([] { return status_of_child([] {}); }); }), 0);
}

}  // namespace
}  // namespace rondo::testing
