#include "thread_pool.hpp"

#include <pthread.h>

#include <algorithm>
#include <array>
#include <condition_variable>
#include <csignal>
#include <cstdlib>
#include <mutex>
#include <rondo/detail/thread.hpp>
#include <utility>

namespace rondo::detail {

class ThreadPool {
 public:
  static ThreadPool& of(BlockingJob::Kind kind) noexcept {
    using Pools = std::array<ThreadPool, 2>;
    alignas(Pools) static std::array<std::byte, sizeof(Pools)> storage;
    static Pools* const pools = [] {
      // The parent's threads may hold the mutexes and wait on the conditions, so those are replaced, not destroyed.
      pthread_atfork(nullptr, nullptr, [] { new (storage.data()) Pools; });
      return new (storage.data()) Pools;
    }();
    return (*pools)[std::to_underlying(kind)];
  }

  void submit(BlockingJob& job) {
    {
      const std::scoped_lock lock(mutex_);
      start_threads();
      job.retain();
      job.is_unfinished_.store(true);
      queue_.push_back(job);
    }
    has_jobs_.notify_one();
  }

  bool withdraw(BlockingJob& job) noexcept {
    const std::scoped_lock lock(mutex_);
    if (!job.linked()) return false;
    job.unlink();
    job.is_unfinished_.store(false);
    job.release();  // the caller has a reference too
    return true;
  }

 private:
  // The variable and its range are Node's.
  static long configured_size() noexcept {
    const char* setting = std::getenv("UV_THREADPOOL_SIZE");
    return setting == nullptr ? 4 : std::clamp(std::strtol(setting, nullptr, 10), 1L, 1024L);
  }

  // One thread is enough to go on with. The next job tries for the others again.
  void start_threads() {
    try {
      for (; threads_ < size_; ++threads_) start_thread("rondo-io", [this] { serve(); }).detach();
    } catch (...) {
      if (threads_ == 0) throw;
    }
  }

  [[noreturn]] void serve() noexcept {
    // The kernel sends these to the thread that writes, where they stay pending.
    sigset_t from_writes;
    sigemptyset(&from_writes);
    sigaddset(&from_writes, SIGPIPE);
    sigaddset(&from_writes, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &from_writes, nullptr);

    while (true) {
      const Ref<BlockingJob> job = take();
      job->run();
      job->is_unfinished_.store(false);
      job->is_unfinished_.notify_all();
      job->wake();
    }
  }

  Ref<BlockingJob> take() noexcept {
    std::unique_lock lock(mutex_);
    has_jobs_.wait(lock, [this] { return !queue_.empty(); });
    return Ref<BlockingJob>::adopt(&queue_.pop_front());
  }

  std::mutex mutex_;
  std::condition_variable has_jobs_;
  List<BlockingJob> queue_;  // holds a reference to each
  long size_ = configured_size();
  long threads_ = 0;
};

void BlockingJob::submit() { ThreadPool::of(kind_).submit(*this); }

bool BlockingJob::withdraw() noexcept { return ThreadPool::of(kind_).withdraw(*this); }

}  // namespace rondo::detail
