#pragma once

#include <cstddef>
#include <optional>
#include <string>

namespace rondo {

// How many CPUs the calling thread can really use: the smaller of its affinity mask and its cgroup quota, rounded
// down, and at least 1.
std::size_t available_parallelism();

namespace detail {

// The tightest CPU quota on the way from a process's cgroup up to the root, in CPUs. `membership` is the path of a
// file like /proc/self/cgroup, and `mount` that of a tree like /sys/fs/cgroup.
std::optional<double> cgroup_cpu_quota(const std::string& membership, const std::string& mount);

std::size_t parallelism_within(std::optional<double> quota);

// Undoes, for the calling thread, the pinning that it may have inherited from the one that started it.
void use_the_process_cpus() noexcept;

}  // namespace detail
}  // namespace rondo
