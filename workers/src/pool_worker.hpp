// The thread of a pool's worker, which starts a new loop whenever one dies.
#pragma once

#include <cstddef>
#include <rondo/detail/linkage.hpp>

namespace rondo::detail {

class JobServer;
class PoolClient;
class PoolCore;

// All null on other threads.
struct PoolThread {
  const PoolCore* pool = nullptr;
  JobServer* server = nullptr;   // once init has finished
  PoolClient* client = nullptr;  // through which its jobs submit to their own pool, if they have done so
};

RONDO_PER_THREAD PoolThread this_pool_thread;

void run_pool_worker(PoolCore& pool, std::size_t index);

}  // namespace rondo::detail
