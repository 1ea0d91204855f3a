// Ends the threads that run jobs when the process exits, before any static that a job may use is destroyed.
#pragma once

#include <memory>

namespace rondo::detail {

class PoolCore;

// Has the pool ended, and waited for, at exit.
void end_at_exit(const std::shared_ptr<PoolCore>& pool);
// The same for the threads of offload_blocking.
void end_blocking_threads_at_exit();

// True on the thread that is destroying statics, which may start pools again.
bool is_exiting_here() noexcept;

}  // namespace rondo::detail
