// Reports of loops that are blocked. LoopOptions::stall_limit says how long is too long.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <rondo/phase.hpp>
#include <source_location>
#include <string>
#include <vector>

namespace rondo::perf {

struct StackFrame {
  std::string function;    // or, if it has no symbol, its module and offset
  std::string file;        // empty without debug information
  std::uint32_t line = 0;  // and then 0
};

struct Stall {
  enum class Kind : std::uint8_t { long_callback, tick_chain, microtask_chain };

  std::string loop;
  Phase phase = Phase::main;
  Kind kind = Kind::long_callback;
  std::source_location site;                // that scheduled what runs now; line 0 if Rondo itself did, as for main()
  std::chrono::nanoseconds blocked_for{0};  // at least, so far
  std::uint64_t chain_length = 0;           // ticks and microtasks in that time
  std::uint64_t unreported = 0;             // stalls of this loop that the rate limit hid since its last report
  bool is_in_pool = false;

  std::vector<StackFrame> stack;  // of the code that was running, innermost first
  std::string why_no_stack;
  bool is_blocked_in_kernel = false;  // and so has no stack
};

// As it is printed by default: one line, and an indented one for each frame.
std::string to_string(const Stall& stall);

struct StallReports {
  bool enabled = true;

  // Called on the watchdog's thread, while the loop is still blocked. Without it reports go to standard error.
  std::function<void(const Stall&)> handler{};

  // The least time between two reports about one loop.
  std::chrono::nanoseconds interval = std::chrono::seconds(5);

  // Without stacks, a stalled thread is sent no signal and no debug information is read.
  bool stacks = true;
};

// For the whole process, from any thread. It waits for a running call of the handler that it replaces.
void set_stall_reports(StallReports reports);

}  // namespace rondo::perf
