// Takes the stack of another thread. Only the watchdog samples, and with all signals blocked.
//
//  - A timer on the thread's CPU clock sends it SIGURG. The kernel fires such a timer as the thread returns to user
//    code, so no system call is interrupted. SIGURG is ignored by default, and has our handler only during a sample.
//  - The thread may hold any lock, so the handler takes none and allocates nothing. It offers its registers and waits.
//  - The unwinder takes the dynamic loader's lock. So the watchdog gets that lock first, and only then claims the
//    offer. A thread whose offer is not claimed soon withdraws it and goes on, in case it is what holds the lock.
//  - From claim to release, the watchdog allocates nothing and takes no other lock.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <vector>

namespace rondo::detail {

struct SampledThread {
  // The calling thread. Call it again in the child of a fork.
  static SampledThread current() noexcept;

  pid_t id = 0;
  clockid_t cpu_clock = 0;
};

struct StackSample {
  std::vector<std::uintptr_t> addresses{};  // innermost first
  bool is_blocked_in_kernel = false;
  std::string why_no_stack{};
};

// Takes one tick of the kernel's clock as a rule, and gives up after a quarter of a second.
StackSample sample_stack(SampledThread thread);

}  // namespace rondo::detail
