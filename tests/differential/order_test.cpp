// Random programs must do the same things in the same order on Rondo and on Node.
//
//   RONDO_DIFFERENTIAL_COUNT  how many programs
//   RONDO_DIFFERENTIAL_SEED   the first one's seed; the others follow it
//   RONDO_NODE                which Node
#include <gtest/gtest.h>

#include <algorithm>
#include <future>
#include <optional>

#include "node_player.hpp"
#include "support/settings.hpp"

namespace rondo::testing::differential {
namespace {

struct Mismatch {
  std::size_t index;
  Program program;
  Trace node;
  Trace rondo;
};

std::optional<Mismatch> first_mismatch(const std::vector<Program>& programs) {
  // The players mostly wait for their timers, so they go side by side.
  const auto play_all_on_rondo = [&](bool await_shortcut) {
    std::vector<Trace> traces(programs.size());
    std::ranges::transform(programs, traces.begin(),
                           [&](const Program& program) { return play_on_rondo(program, await_shortcut); });
    return traces;
  };
  auto playing_with = std::async(std::launch::async, play_all_on_rondo, true);
  auto playing_without = std::async(std::launch::async, play_all_on_rondo, false);
  const std::vector<Trace> node = play_on_node(programs);
  const std::vector<Trace> with = playing_with.get();
  const std::vector<Trace> without = playing_without.get();

  for (std::size_t index = 0; index < programs.size(); ++index) {
    if (without[index] != node[index]) return {{index, programs[index], node[index], without[index]}};
    if (with[index] != node[index]) {
      return {{index, programs[index], node[index], with[index] + "(only with the await shortcut)"}};
    }
  }
  return std::nullopt;
}

Mismatch shrink(Mismatch mismatch) {
  constexpr std::size_t batch_size = 16;  // a change that keeps the mismatch usually comes early
  std::vector<Program> untried = reductions(mismatch.program);
  while (!untried.empty()) {
    const auto batch_end = untried.begin() + static_cast<std::ptrdiff_t>(std::min(batch_size, untried.size()));
    if (const auto smaller = first_mismatch({untried.begin(), batch_end})) {
      mismatch = *smaller;
      untried = reductions(mismatch.program);
    } else {
      untried.erase(untried.begin(), batch_end);
    }
  }
  return mismatch;
}

// One Node process plays each `batch_size` programs.
void expect_same_order(std::uint64_t count, std::uint64_t batch_size) {
  ASSERT_TRUE(node_is_installed()) << "Node is not installed";
  const std::uint64_t first_seed = number_from_environment("RONDO_DIFFERENTIAL_SEED", 0);
  for (std::uint64_t done = 0; done < count; done += batch_size) {
    std::vector<Program> programs(std::min(batch_size, count - done));
    std::ranges::generate(programs, [seed = first_seed + done]() mutable { return generate(seed++); });
    if (const auto mismatch = first_mismatch(programs)) {
      // Said first, in case a time limit cuts the shrinking short.
      ADD_FAILURE() << "mismatch with RONDO_DIFFERENTIAL_SEED=" << first_seed + done + mismatch->index;
      const Mismatch smallest = shrink(*mismatch);
      FAIL() << "it shrinks to\n"
             << to_json(smallest.program) << "\nNode:  " << smallest.node << "\nRondo: " << smallest.rondo;
    }
  }
}

}  // namespace

TEST(Differential, RandomProgramsRunInNodesOrder) {
  expect_same_order(number_from_environment("RONDO_DIFFERENTIAL_COUNT", 300), 500);
}

TEST(Differential, SoTheyDoAtTheTopLevelOfARealScriptOrModule) { expect_same_order(15, 1); }

}  // namespace rondo::testing::differential
