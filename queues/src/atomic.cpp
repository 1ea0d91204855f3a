#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <rondo/detail/atomic.hpp>

namespace rondo::detail {
namespace {

bool membarrier(int command) noexcept { return syscall(SYS_membarrier, command, 0, 0) == 0; }

// Registered at load: once the process has a second thread, the kernel takes milliseconds over it.
const bool registered = membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED);

}  // namespace

bool process_fence_allowed() noexcept {
  // Tried when first needed, since a program may enter its sandbox after it is loaded.
  static const bool allowed = registered && membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED);
  return allowed;
}

void process_fence() noexcept {
  if (membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED)) return;
  std::perror("rondo: membarrier was allowed and is now refused; allow it in the sandbox");
  std::abort();  // going on could lose a wake-up
}

}  // namespace rondo::detail
