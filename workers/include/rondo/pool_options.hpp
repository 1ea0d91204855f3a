#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <rondo/loop_options.hpp>
#include <stop_token>
#include <string>

namespace rondo {

// NOLINTBEGIN(readability-redundant-member-init): see LoopOptions
struct PoolOptions {
  // Zero means available_parallelism().
  std::size_t workers = 0;

  // With this many jobs waiting for a worker, run() rejects with queue_full. At least 1.
  std::size_t max_queue = std::size_t{1} << 20U;

  // How many coroutine jobs one worker may have suspended at a time, not counting those that the pool's own jobs start.
  // Zero means 64, and more whenever none of them finishes for 100 ms.
  std::size_t max_jobs_per_worker = 0;

  // The workers' loops and threads have this name, with their number.
  std::string name = "pool";

  // For each worker's loop.
  LoopOptions loop{};
};

enum class Priority : std::uint8_t { high, normal, low };

struct JobOptions {
  // A job overtakes the queued ones of a lower priority, which are delayed but never starved.
  Priority priority = Priority::normal;

  // Jobs with the same key start on the same worker, in order.
  std::optional<std::uint64_t> key{};

  // Once it is stopped, a queued job never starts and rejects with cancelled; a running one settles as it returns.
  std::stop_token token{};
};
// NOLINTEND(readability-redundant-member-init)

}  // namespace rondo
