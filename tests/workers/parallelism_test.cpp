// Default sizes follow the cgroup quota and the affinity mask.
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <rondo/parallelism.hpp>

#include "helpers.hpp"

namespace rondo::testing {
namespace {

// A process's cgroup files, in a temporary folder.
class Cgroup : public ::testing::Test {
 protected:
  void TearDown() override { std::filesystem::remove_all(root_); }

  void write(const std::string& name, const std::string& text) const {
    std::filesystem::create_directories((root_ / name).parent_path());
    std::ofstream(root_ / name) << text << '\n';
  }
  [[nodiscard]] std::optional<double> quota() const { return detail::cgroup_cpu_quota(root_ / "self", root_ / "fs"); }

 private:
  std::filesystem::path root_ = std::filesystem::temp_directory_path() / ("rondo-cgroup-" + std::to_string(getpid()));
};

TEST_F(Cgroup, Version2GivesTheTightestQuotaOnTheWayToTheRoot) {
  EXPECT_EQ(quota(), std::nullopt);
  write("self", "0::/pods/my app:1");
  write("fs/pods/my app:1/cpu.max", "max 100000");
  EXPECT_EQ(quota(), std::nullopt);
  write("fs/pods/cpu.max", "125000 100000");
  EXPECT_EQ(quota(), 1.25);
  write("fs/pods/my app:1/cpu.max", "400000 100000");
  EXPECT_EQ(quota(), 1.25);
  write("fs/cpu.max", "25000 100000");
  EXPECT_EQ(quota(), 0.25);
}

TEST_F(Cgroup, Version1IsFoundAtTheRootOfAContainersMount) {
  write("self", "5:cpuset:/other\n4:cpu,cpuacct:/docker/abc");
  write("fs/cpu/cpu.cfs_period_us", "100000");
  write("fs/cpu/cpu.cfs_quota_us", "-1");
  EXPECT_EQ(quota(), std::nullopt);
  write("fs/cpu/cpu.cfs_quota_us", "125000");
  EXPECT_EQ(quota(), 1.25);
}

TEST_F(Cgroup, TheGlobalLocaleDoesNotMatter) {
  struct GroupsWithSpaces : std::numpunct<char> {
    [[nodiscard]] char do_thousands_sep() const override { return ' '; }
    [[nodiscard]] std::string do_grouping() const override { return "\3"; }
  };
  write("self", "0::/");
  write("fs/cpu.max", "150000 100000");
  const std::locale before = std::locale::global({std::locale::classic(), new GroupsWithSpaces});
  EXPECT_EQ(quota(), 1.5);
  std::locale::global(before);
}

TEST(Parallelism, IsTheSmallerOfQuotaAndAffinityAndAtLeastOne) {
  EXPECT_EQ(detail::parallelism_within(0.25), 1U);
  EXPECT_EQ(detail::parallelism_within(1.25), 1U);
  EXPECT_EQ(detail::parallelism_within(1e6), allowed_cpus().size());
  EXPECT_EQ(detail::parallelism_within(std::nullopt), allowed_cpus().size());
  EXPECT_EQ(Pool().workers(), available_parallelism());
}

LOOP_TEST(Parallelism, ANarrowAffinityMaskNarrowsANewPoolButNotTheDefaultOne) {
  const auto pinned = start_worker<int, int>({.cpu = allowed_cpus().front()}, echo);
  co_await expect_value(pinned.handle().call([] { return Pool().workers(); }), 1U);
  co_await expect_value(pinned.handle().call([] { return offload(allowed_cpus); }), allowed_cpus());
}

}  // namespace
}  // namespace rondo::testing
