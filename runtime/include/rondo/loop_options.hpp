#pragma once

#include <chrono>
#include <cstddef>
#include <exception>
#include <functional>
#include <optional>
#include <string>

namespace rondo {

using time_point = std::chrono::steady_clock::time_point;

inline constexpr std::chrono::milliseconds usual_stall_limit{500};

struct LoopOptions {
  // Shown in reports of failures.
  std::string name = "main";

  // Gets uncaught exceptions and unhandled rejections, and the loop goes on. Without it they end the loop.
  std::function<void(std::exception_ptr)> on_unhandled{};

  // The clock stands still, and jumps to the next timer when no work is outstanding.
  bool virtual_time = false;

  // A longer chain of ticks that queue ticks is an uncaught error. Zero means no limit.
  std::size_t max_tick_depth = 0;

  // The longest that the loop looks for messages before it sleeps, while doing so pays off. Zero means never.
  std::chrono::nanoseconds spin_interval = std::chrono::microseconds(50);

  // A loop that has work ready asks the kernel for I/O this often. Zero means in every turn.
  std::chrono::nanoseconds poll_interval = std::chrono::microseconds(20);

  // An await of a settled promise skips the queue when no program could tell. Off, it shows that none can.
  bool await_shortcut = true;

  // A callback that blocks the loop for this long is reported. Zero means never. Unless it is set, main and server
  // loops have usual_stall_limit, and workers never report.
  std::optional<std::chrono::nanoseconds> stall_limit{};

  // In bytes, for a loop whose thread Rondo starts. Zero means `ulimit -s`, and at least 8 MiB.
  std::size_t stack_size = 0;
};

}  // namespace rondo
