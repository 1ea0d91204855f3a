#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <rondo/parallelism.hpp>
#include <thread>

namespace rondo {
namespace detail {
namespace {

// The program's global locale may group digits with spaces.
std::ifstream open_plainly(const std::filesystem::path& path) {
  std::ifstream file;
  file.imbue(std::locale::classic());
  file.open(path);
  return file;
}

std::optional<double> quota_of(const std::filesystem::path& group) {
  double quota = 0;
  double period = 0;
  // Version 2 writes "max" for no limit, which does not parse; version 1 writes -1.
  if (!(open_plainly(group / "cpu.max") >> quota >> period)) {
    open_plainly(group / "cpu.cfs_quota_us") >> quota;
    open_plainly(group / "cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? std::optional(quota / period) : std::nullopt;
}

}  // namespace

std::optional<double> cgroup_cpu_quota(const std::string& membership, const std::string& mount) {
  std::optional<double> tightest;
  std::ifstream lines = open_plainly(membership);
  // Each line is "id:controllers:path". Version 2 names no controllers.
  for (std::string id, controllers, path;
       std::getline(lines, id, ':') && std::getline(lines, controllers, ':') && std::getline(lines, path);) {
    if (!controllers.empty() && ("," + controllers + ",").find(",cpu,") == std::string::npos) continue;
    const std::filesystem::path root = std::filesystem::path(mount) / (controllers.empty() ? "" : "cpu");
    for (auto group = std::filesystem::path(path).relative_path();; group = group.parent_path()) {
      if (const auto quota = quota_of(root / group)) tightest = std::min(*quota, tightest.value_or(*quota));
      if (group.empty()) break;
    }
  }
  return tightest;
}

std::size_t parallelism_within(std::optional<double> quota) {
  cpu_set_t allowed;
  // The call fails on a machine with more CPUs than the set has bits.
  double cpus = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                    ? static_cast<double>(CPU_COUNT(&allowed))
                    : static_cast<double>(std::thread::hardware_concurrency());
  cpus = std::min(cpus, quota.value_or(cpus));
  return std::max<std::size_t>(1, static_cast<std::size_t>(cpus));
}

void use_the_process_cpus() noexcept {
  cpu_set_t cpus;
  if (sched_getaffinity(getpid(), sizeof cpus, &cpus) == 0) sched_setaffinity(0, sizeof cpus, &cpus);
}

}  // namespace detail

std::size_t available_parallelism() {
  return detail::parallelism_within(detail::cgroup_cpu_quota("/proc/self/cgroup", "/sys/fs/cgroup"));
}

}  // namespace rondo
