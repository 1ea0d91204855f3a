// Threads for system calls that block, shared by all loops. libuv has such a pool, but that aborts if a thread cannot
// start, and its exit handler hangs a forked child.
//
//  - The threads start with the first job. They and their pool are never destroyed, so static destructors can use them.
//  - A forked child starts with an empty pool.
//  - SIGPIPE and SIGXFSZ are blocked on them, so a write that would raise one only fails.
#pragma once

#include <cstdint>
#include <rondo/detail/atomic.hpp>
#include <rondo/detail/list.hpp>
#include <rondo/detail/loop_core.hpp>
#include <rondo/detail/mailbox.hpp>

namespace rondo::detail {

class ThreadPool;

// run() is called on one of the pool's threads. Then on_notice() is called in the poll phase of the loop that made the
// job, unless that loop is ending, and the job may be submitted again. Either thread may be the one to destroy it.
class BlockingJob : public Notice, public Link<BlockingJob> {
 public:
  // Each kind has its own threads, so that a slow name server delays no file.
  enum class Kind : std::uint8_t { file, name_lookup };

  explicit BlockingJob(Kind kind) noexcept : Notice(current_loop->link), kind_(kind) {}

  // Throws if there is no thread and none can start.
  void submit();
  // True if it was still queued. Neither run() nor on_notice() is called then.
  bool withdraw() noexcept;
  // Blocks until it is neither queued nor running.
  void wait() const noexcept { is_unfinished_.wait(true); }

 private:
  friend class ThreadPool;

  virtual void run() noexcept = 0;

  Kind kind_;
  Atomic<bool> is_unfinished_{false};
};

}  // namespace rondo::detail
