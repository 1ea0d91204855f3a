#pragma once

namespace rondo::detail {

// At exit: rejects offload_blocking's queued calls, and waits for those that are running.
void end_blocking_threads() noexcept;

}  // namespace rondo::detail
