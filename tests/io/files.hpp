// What the tests of files share.
#pragma once

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <random>
#include <rondo/cancellation.hpp>
#include <rondo/combinators.hpp>
#include <rondo/fs.hpp>
#include <rondo/loop.hpp>
#include <sstream>

#include "support/child_process.hpp"

namespace rondo::testing {

inline std::ptrdiff_t descriptors_in_use() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
}

inline std::stop_token already_stopped() {
  std::stop_source source;
  source.request_stop();
  return source.get_token();
}

// Lowers one of the process's limits for as long as it lives.
class LoweredLimit {
 public:
  LoweredLimit(int resource, rlim_t value) : resource_(resource) {
    getrlimit(resource, &usual_);
    const rlimit lowered{.rlim_cur = value, .rlim_max = usual_.rlim_max};
    setrlimit(resource, &lowered);
  }
  LoweredLimit(const LoweredLimit&) = delete;
  ~LoweredLimit() { setrlimit(resource_, &usual_); }

 private:
  int resource_;
  rlimit usual_{};
};

// Permissions and some limits do not apply to root.
inline constexpr uid_t nobody = 65534;
inline void give_up_root() { ASSERT_TRUE(geteuid() != 0 || (setgid(nobody) == 0 && setuid(nobody) == 0)); }

// Gives each test a directory, and fails it if it leaves a descriptor open.
class InDirectory : public ::testing::Test {
 protected:
  InDirectory() {
    std::string pattern = std::filesystem::temp_directory_path() / "rondo-files-XXXXXX";
    root_ = mkdtemp(pattern.data());
    run([] {});  // libuv keeps a few descriptors from its first loop on
    descriptors_ = descriptors_in_use();
  }
  ~InDirectory() override {
    EXPECT_EQ(descriptors_in_use(), descriptors_);
    std::filesystem::remove_all(root_);
  }

  [[nodiscard]] std::filesystem::path at(const std::string& name) const { return root_ / name; }

  std::filesystem::path put(const std::string& name, const std::string& bytes) const {
    std::ofstream(at(name), std::ios::binary) << bytes;
    return at(name);
  }

  [[nodiscard]] std::string contents(const std::string& name) const {
    std::ostringstream bytes;
    bytes << std::ifstream(at(name), std::ios::binary).rdbuf();
    return bytes.str();
  }

  [[nodiscard]] Log names_in(const std::string& name = "") const {
    Log names;
    for (const auto& entry : std::filesystem::directory_iterator(at(name))) names.push_back(entry.path().filename());
    std::ranges::sort(names);
    return names;
  }

  static std::string noise(std::size_t size) {
    std::minstd_rand random(size);
    std::string bytes(size, '\0');
    for (char& byte : bytes) byte = static_cast<char>(random());
    return bytes;
  }

  // What the promise that `start` gives rejects with.
  template <class F>
  static std::exception_ptr rejection(F start, LoopOptions options = {}) {
    return failure_of([&] { block_on(start, options); });
  }

  static void expect_error(const std::exception_ptr& failure, std::error_condition code, const std::string& subject) {
    EXPECT_EQ(code_of(failure), code) << describe(failure);
    EXPECT_PRED2(mentions, describe(failure), subject);
  }

  [[nodiscard]] std::string subject(const std::string& operation, const std::string& name) const {
    return operation + " '" + at(name).string() + "'";
  }

 private:
  std::filesystem::path root_;
  std::ptrdiff_t descriptors_ = 0;
};

}  // namespace rondo::testing
