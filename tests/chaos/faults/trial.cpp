#include "trial.hpp"

#include <gtest/gtest.h>
#include <unistd.h>

#include <rondo/timers.hpp>

#include "support/process_use.hpp"

namespace rondo::chaos {
namespace {

void note(Verdict& verdict, const std::exception_ptr& failure) {
  const Shelter shelter;
  verdict.failures += describe(failure) + "\n";
}

Promise<bool> attempt(const Operation& operation, const Trial& trial, const Surroundings& around, Verdict& verdict) {
  arm(trial.fault, trial.spared);
  try {
    Promise<int> running = operation.start(around);
    const int result = co_await running;
    co_return result == answer;
  } catch (...) {
    note(verdict, std::current_exception());
  }
  co_return false;
}

Promise<void> attempt_twice(const Operation& operation, const Trial& trial, Surroundings& around, Verdict& verdict) {
  const Trial unharmed;
  co_await yield();  // so that run() has done its own allocating
  {
    std::optional<DescriptorShortage> shortage;
    if (trial.spare_descriptors) shortage.emplace(*trial.spare_descriptors);
    verdict.succeeded = co_await attempt(operation, trial, around, verdict);
  }
  verdict.struck = disarm();
  // A pool replaces a loop that has ended, and a LoopThread does not.
  if (trial.fault == Fault::loop_end) around.other_loop = this_loop();
  verdict.recovered = co_await attempt(operation, unharmed, around, verdict);
}

Verdict run_in_folder(const Operation& operation, const Trial& trial, const std::filesystem::path& folder) {
  const Pool pool({.workers = 1});
  block_on([&] { return pool.run([] {}); });  // so that its worker has started
  const LoopThread other;
  Surroundings around{pool, other.handle(), folder};
  Verdict verdict;
  const LoopOptions options{.on_unhandled = [&](const std::exception_ptr& failure) { note(verdict, failure); }};
  verdict.exit_code = run([&] { return attempt_twice(operation, trial, around, verdict); }, options);
  verdict.struck |= disarm();
  block_on([&] { return pool.close(); });  // a job may hold a copy
  return verdict;
}

}  // namespace

Verdict run_trial(const Operation& operation, const Trial& trial) {
  run([] {});  // libuv keeps a few descriptors from its first loop
  const std::size_t descriptors = testing::descriptors_in_use();
  const auto folder = std::filesystem::path(::testing::TempDir()) / ("rondo-faults-" + std::to_string(getpid()));
  std::filesystem::create_directory(folder);
  const Verdict verdict = run_in_folder(operation, trial, folder);
  std::filesystem::remove_all(folder);
  EXPECT_EQ(testing::descriptors_in_use(), descriptors) << "a descriptor leaked";
  return verdict;
}

}  // namespace rondo::chaos
