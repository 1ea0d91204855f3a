// What /proc says about a thread of this process.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>

namespace rondo::detail {

// Without /proc, it reads as a running thread that blocks no signal.
struct ThreadStatus {
  static ThreadStatus of(pid_t thread);

  [[nodiscard]] bool blocks(int signal) const noexcept { return ((blocked_signals >> (signal - 1)) & 1U) != 0; }

  bool waits_in_kernel = false;
  std::uint64_t blocked_signals = 0;
};

// The name, or else the number, of the system call in which the thread waits. Empty if it is in none, or /proc refuses.
std::string system_call_of(pid_t thread);

}  // namespace rondo::detail
