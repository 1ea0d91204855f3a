// Each fault, at each point of each operation: the failure names its cause, and the operation works the next time.
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdio>
#include <initializer_list>

#include "support/support.hpp"
#include "trial.hpp"

#if RONDO_THREAD_SANITIZER
#include <sanitizer/common_interface_defs.h>

#include <array>
#endif

namespace rondo::chaos {
namespace {

void expect_clear_failure(const Verdict& verdict, std::initializer_list<const char*> causes) {
  const auto is_named = [&](const char* cause) { return testing::mentions(verdict.failures, cause); };
  EXPECT_TRUE(verdict.succeeded || std::ranges::any_of(causes, is_named)) << "reported: " << verdict.failures;
  EXPECT_TRUE(verdict.recovered) << "reported: " << verdict.failures;
  EXPECT_EQ(verdict.exit_code, 0);
}

// Goes on until the fault comes too late to strike, and gives the number of points.
std::size_t at_each_point(const Operation& operation, Fault fault, auto check) {
  for (std::size_t point = 0;; ++point) {
    SCOPED_TRACE(std::string(operation.name) + ", point " + std::to_string(point));
    const Verdict verdict = run_trial(operation, {fault, point});
    if (verdict.struck) {
      check(verdict);
      continue;
    }
    EXPECT_TRUE(verdict.succeeded && verdict.recovered && verdict.failures.empty()) << verdict.failures;
    std::printf("%zu points\n", point);
    return point;
  }
}

class EveryPoint : public ::testing::TestWithParam<Operation> {};

void expect_lack_of_memory(const Verdict& verdict) {
  expect_clear_failure(verdict, {"bad_alloc", "Cannot allocate memory"});
  // Without on_unhandled, the first is all that a user hears.
  const std::string first = verdict.failures.substr(0, verdict.failures.find('\n'));
  EXPECT_FALSE(testing::mentions(first, "broken promise")) << verdict.failures;
  // These would come from something that was started and then forgotten.
  for (const char* orphan : {"stop token", "timed out"}) {
    EXPECT_FALSE(testing::mentions(verdict.failures, orphan)) << verdict.failures;
  }
}

TEST_P(EveryPoint, AnAllocationFails) {
  EXPECT_GT(at_each_point(GetParam(), Fault::allocation, expect_lack_of_memory), 0U);
}

// The operation has to come to its end with no memory at all, so no step gets by with trying again.
TEST_P(EveryPoint, MemoryRunsOut) { EXPECT_GT(at_each_point(GetParam(), Fault::memory, expect_lack_of_memory), 0U); }

// If the caller's own loop ends, all that is left to check is that it does so, and leaks nothing.
TEST_P(EveryPoint, ALoopEnds) {
  const auto check = [](const Verdict& verdict) {
    if (verdict.exit_code == injected_exit_code) return;
    expect_clear_failure(verdict, {"ended", "Connection reset", "Connection refused"});
  };
  EXPECT_GT(at_each_point(GetParam(), Fault::loop_end, check), 0U);
}

class EveryMove : public EveryPoint {};

TEST_P(EveryMove, Throws) {
  if (RONDO_THREAD_SANITIZER && GetParam().name == std::string_view("LoopThread")) {
    GTEST_SKIP() << "ThreadSanitizer's pthread_once, which std::promise uses, never recovers from an exception";
  }
  const auto check = [](const Verdict& verdict) { expect_clear_failure(verdict, {"to move"}); };
  EXPECT_GT(at_each_point(GetParam(), Fault::move, check), 0U);
}

std::vector<Operation> operations_that_move_a_fragile() {
  std::vector<Operation> operations = loop_operations();
  operations.append_range(worker_operations());
  std::erase_if(operations, [](const Operation& operation) { return !operation.moves_a_fragile; });
  return operations;
}

INSTANTIATE_TEST_SUITE_P(Each, EveryMove, ::testing::ValuesIn(operations_that_move_a_fragile()),
                         ::testing::PrintToStringParamName());

TEST_P(EveryPoint, AThreadOrADescriptorIsRefused) {
  at_each_point(GetParam(), Fault::thread,
                [](const Verdict& verdict) { expect_clear_failure(verdict, {"cannot start a thread"}); });

#if RONDO_THREAD_SANITIZER
  // Suppressions go by name, and the program that finds names cannot start once the descriptors are gone.
  std::array<char, 256> name{};
  __sanitizer_symbolize_pc(__builtin_return_address(0), "%f", name.data(), name.size());
#endif

  constexpr std::size_t plenty = 40;
  std::size_t spare = 0;
  for (; spare < plenty; ++spare) {
    SCOPED_TRACE(std::to_string(spare) + " spare descriptors");
    const Verdict verdict = run_trial(GetParam(), {.spare_descriptors = spare});
    expect_clear_failure(verdict, {"Too many open files"});
    if (verdict.succeeded && verdict.failures.empty()) break;
  }
  std::printf("%zu shortages\n", spare);
  EXPECT_LT(spare, plenty);
}

INSTANTIATE_TEST_SUITE_P(Loop, EveryPoint, ::testing::ValuesIn(loop_operations()), ::testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(Workers, EveryPoint, ::testing::ValuesIn(worker_operations()),
                         ::testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(Io, EveryPoint, ::testing::ValuesIn(io_operations()), ::testing::PrintToStringParamName());

#ifdef NATS_SERVER
// libnats starts its own threads and opens its own descriptors, so only memory is withheld.
class EveryAllocation : public EveryPoint {};

TEST_P(EveryAllocation, Fails) { EXPECT_GT(at_each_point(GetParam(), Fault::allocation, expect_lack_of_memory), 0U); }

TEST_P(EveryAllocation, IsTheFirstOfManyToFail) {
  EXPECT_GT(at_each_point(GetParam(), Fault::memory, expect_lack_of_memory), 0U);
}

INSTANTIATE_TEST_SUITE_P(Nats, EveryAllocation, ::testing::ValuesIn(nats_operations()),
                         ::testing::PrintToStringParamName());
#endif

// The sweeps above would pass if a fault never struck.
TEST(Injection, ReachesTheLibrary) {
  const auto operations = worker_operations();
  const auto worker = std::ranges::find(operations, std::string_view("Worker"), &Operation::name);
  for (const Trial& trial : {Trial{Fault::allocation}, Trial{Fault::memory}, Trial{Fault::thread}, Trial{Fault::move},
                             Trial{Fault::loop_end}, Trial{.spare_descriptors = 0}}) {
    const Verdict verdict = run_trial(*worker, trial);
    EXPECT_FALSE(verdict.succeeded) << static_cast<int>(trial.fault);
  }
}

}  // namespace
}  // namespace rondo::chaos
