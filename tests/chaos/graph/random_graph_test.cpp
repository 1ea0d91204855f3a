// Random graphs of workers, ports, pools and calls. A seed fixes the choices; the threads' timing varies.
// RONDO_STRESS multiplies the number of scenarios, and RONDO_GRAPH_FIRST_SEED=seed starts elsewhere.
#include <gtest/gtest.h>

#include <cstdio>
#include <cstdlib>
#include <future>

#include "actor.hpp"
#include "support/process_use.hpp"
#include "support/settings.hpp"

namespace rondo::chaos {
namespace {

std::vector<std::string> play_scenario(std::uint64_t seed, Coverage& coverage) {
  const auto ledger = std::make_unique<Ledger>(coverage);
  const Pool pool({.workers = 1 + (seed % 3), .max_queue = 1 + (seed % 7)});
  LoopRecord& record = *ledger->new_actor();
  const auto on_unhandled = [&](const std::exception_ptr& failure) {
    expect_failure(*ledger, failure, {});
    exit_loop(1);
  };
  const auto main = [&] {
    auto [sender, inbox] = make_shared_channel<Message>({.capacity = 1 + (seed % 4)});
    Actor& actor = Actor::create({ledger.get(), &record, seed, pool, {}, std::move(sender)}, Actor::Kind::owns_loop);
    actor.await(read_shared(actor, std::move(inbox)));
    return actor.play();
  };
  const int code = run(main, {.on_unhandled = on_unhandled});
  check_exit(*ledger, record, code);
  ledger->require(code != 1 || record.threw, "the main loop failed");
  block_on([&] { return pool.close(); });
  return ledger->audit();
}

// Counts waits rather than time, so that a process that was suspended does not look hung.
void abort_if_hung(const auto& scenario, std::uint64_t seed) {
  for (int waits = 0; scenario.wait_for(std::chrono::seconds(1)) == std::future_status::timeout; ++waits) {
    if (waits < 60) continue;
    std::fprintf(stderr, "the scenario with seed %s hangs\n", std::to_string(seed).c_str());
    std::abort();
  }
}

TEST(RandomGraph, LosesNothingAndSettlesEverything) {
  const std::uint64_t first = testing::number_from_environment("RONDO_GRAPH_FIRST_SEED", 0);
  const auto count = static_cast<std::uint64_t>(testing::stress_size(100));
  run([] {});  // libuv keeps a few descriptors from its first loop
  const std::size_t descriptors = testing::descriptors_in_use();

  Coverage coverage;
  for (std::uint64_t seed = first; seed < first + count; ++seed) {
    auto scenario = std::async(std::launch::async, play_scenario, seed, std::ref(coverage));
    abort_if_hung(scenario, seed);
    ASSERT_EQ(scenario.get(), std::vector<std::string>()) << "seed " << seed;
  }
  EXPECT_EQ(testing::descriptors_in_use(), descriptors);

  const auto report = [&](const char* what, const Tally& tally) {
    std::printf("%10zu %s\n", tally.get(), what);
    EXPECT_GE(tally.get(), count / 10) << "the scenarios had too few " << what;
  };
  report("messages delivered", coverage.delivered);
  report("messages and calls refused", coverage.refused);
  report("messages destroyed unread after a close", coverage.destroyed_unread);
  report("messages selected", coverage.selected);
  report("messages through the shared channel", coverage.funnelled);
  report("ports moved", coverage.ports_moved);
  report("cancellations", coverage.cancelled);
  report("calls and jobs run", coverage.calls_run);
  report("workers", coverage.workers);
  report("forced ends", coverage.forced_ends);
}

}  // namespace
}  // namespace rondo::chaos
