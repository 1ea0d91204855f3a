#include "process_exit.hpp"

#include <pthread.h>
#include <unistd.h>

#include <cstdlib>
#include <mutex>
#include <rondo/detail/no_destructor.hpp>
#include <vector>

#include "blocking_threads.hpp"
#include "pool_core.hpp"

namespace rondo::detail {
namespace {

struct ExitList {
  std::mutex mutex;
  std::vector<std::weak_ptr<PoolCore>> pools;
  bool has_handler = false;
};

ExitList& exit_list() {
  static NoDestructor<ExitList> instance;
  return instance.value;
}

constinit thread_local bool is_exiting = false;

void end_all_jobs() {
  is_exiting = true;
  while (true) {  // a job may start a pool meanwhile
    std::unique_lock lock(exit_list().mutex);
    const auto pools = std::exchange(exit_list().pools, {});
    lock.unlock();
    const auto for_each_pool = [&](auto action) {
      for (const auto& listed : pools) {
        if (const auto pool = listed.lock(); pool && !pool->is_inherited()) action(*pool);
      }
    };
    for_each_pool([](PoolCore& pool) { pool.end_workers(); });
    end_blocking_threads();
    for_each_pool([](PoolCore& pool) { pool.join(); });
    if (pools.empty()) return;
  }
}

// For a pool that a static's destructor starts, and for exit() on another thread than main's.
void add_exit_handler() {
  if (exit_list().has_handler) return;
  exit_list().has_handler = 0 == std::atexit([] {
                              end_all_jobs();
                              const std::scoped_lock lock(exit_list().mutex);
                              exit_list().has_handler = false;
                            });
}

// A static that a job makes is newer than any atexit handler, and so goes first. But exit() begins by destroying its
// thread's thread_locals.
[[gnu::constructor]] void watch_for_exit_and_fork() {
  struct ExitWatch {
    ~ExitWatch() { end_all_jobs(); }
  };
  if (gettid() == getpid()) {
    static thread_local const ExitWatch watch;
  }
  constexpr auto unlock = [] { exit_list().mutex.unlock(); };
  pthread_atfork([] { exit_list().mutex.lock(); }, unlock, unlock);
}

}  // namespace

void end_at_exit(const std::shared_ptr<PoolCore>& pool) {
  const std::scoped_lock lock(exit_list().mutex);
  std::erase_if(exit_list().pools, [](const auto& listed) { return listed.expired(); });
  exit_list().pools.push_back(pool);
  add_exit_handler();
}

void end_blocking_threads_at_exit() {
  const std::scoped_lock lock(exit_list().mutex);
  add_exit_handler();
}

bool is_exiting_here() noexcept { return is_exiting; }

}  // namespace rondo::detail
