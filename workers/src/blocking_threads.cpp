// The threads of offload_blocking.
//
//  - A call gets an idle thread, or else a new one, or else waits in the queue.
//  - A thread that ends leaves its handle for the next one to join, so that exit can wait for them all.
//  - A forked child starts with none.
#include "blocking_threads.hpp"

#include <pthread.h>

#include <condition_variable>
#include <list>
#include <mutex>
#include <rondo/blocking.hpp>
#include <rondo/detail/no_destructor.hpp>
#include <rondo/detail/thread.hpp>
#include <rondo/parallelism.hpp>

#include "process_exit.hpp"

namespace rondo::detail {
namespace {

constexpr MailedCalls::Kind blocking_call{
    .name = "offload_blocking", .unfinished = "offload_blocking: the process is exiting", .goes_to_a_loop = false};

constinit thread_local bool is_blocking_thread = false;

class BlockingThreads {
 public:
  static BlockingThreads& instance() {
    static NoDestructor<BlockingThreads> threads;
    // The parent's threads may hold the mutex, so it is replaced, not destroyed.
    static const int registered [[maybe_unused]] = pthread_atfork(nullptr, nullptr, [] {
      std::construct_at(&threads.value);
      is_blocking_thread = false;
    });
    return threads.value;
  }

  std::exception_ptr refusal() {
    const std::scoped_lock lock(mutex_);
    if (queue_.size() < most_queued) return nullptr;
    return make_failure(errc::queue_full, "offload_blocking: " + std::to_string(most_queued) +
                                              " calls are waiting for a thread; limit them with a Semaphore");
  }

  void submit(MailedCalls& calls, std::unique_ptr<RemoteCall>& call) {
    std::list<Queued> added;
    added.emplace_back(Task(), current_loop->link);
    end_blocking_threads_at_exit();
    const std::scoped_lock lock(mutex_);
    if (has_ended_ && !is_exiting_here()) throw Error(errc::closed, std::string(blocking_call.unfinished));
    if (queue_.size() >= free_threads_ && threads_.size() < most_threads) add_thread();
    added.front().task = calls.as_task(std::move(call));
    queue_.splice(queue_.end(), added);
    if (idle_.empty()) return;
    // The one that slept last, so that the others time out.
    IdleThread& idle = idle_.back();
    idle.unlink();
    idle.woken.notify_one();
  }

  void end() noexcept {
    std::unique_lock lock(mutex_);
    has_ended_ = true;
    std::list<Queued> unstarted = std::exchange(queue_, {});
    while (!idle_.empty()) idle_.pop_front().woken.notify_one();
    lock.unlock();
    unstarted.clear();
    lock.lock();
    thread_ended_.wait(lock, [this] { return threads_.size() == (is_blocking_thread ? 1 : 0); });
    Thread last = std::move(last_ended_);
    lock.unlock();
    last.join();
  }

 private:
  static constexpr std::size_t most_threads = 128;
  static constexpr std::size_t most_queued = std::size_t{1} << 16U;
  static constexpr std::chrono::seconds longest_idle{1};

  struct Queued {
    Task task;
    std::shared_ptr<LoopLink> caller;
  };
  struct IdleThread : Link<IdleThread> {
    std::condition_variable woken;
  };

  // One thread is enough to go on with.
  void add_thread() try {
    std::list<Thread> added(1);
    added.front() = start_thread("rondo blocking", [this, self = added.begin()] { serve(self); });
    threads_.splice(threads_.end(), added);
    ++free_threads_;
  } catch (...) {
    if (threads_.empty()) throw;
  }

  void serve(std::list<Thread>::iterator self) noexcept {
    is_blocking_thread = true;
    use_the_process_cpus();
    std::unique_lock lock(mutex_);
    while (wait_for_call(lock)) {
      Queued next = std::move(queue_.front());
      queue_.pop_front();
      --free_threads_;
      lock.unlock();
      if (!next.caller->is_closed()) next.task();
      lock.lock();
      ++free_threads_;  // before the result leaves, so that the caller's next call needs no new thread
      lock.unlock();
      next = {};
      lock.lock();
    }
    --free_threads_;
    Thread previous = std::exchange(last_ended_, std::move(*self));
    threads_.erase(self);
    thread_ended_.notify_all();
    lock.unlock();
    previous.join();
  }

  bool wait_for_call(std::unique_lock<std::mutex>& lock) {
    IdleThread idle;
    const auto until = std::chrono::steady_clock::now() + longest_idle;
    while (queue_.empty() && !has_ended_) {
      if (!idle.linked()) idle_.push_back(idle);
      if (idle.woken.wait_until(lock, until) == std::cv_status::timeout) break;
    }
    return !queue_.empty();
  }

  std::mutex mutex_;
  std::list<Queued> queue_;
  std::list<Thread> threads_;
  std::size_t free_threads_ = 0;  // that will look at the queue without running a call first
  List<IdleThread> idle_;
  Thread last_ended_;
  std::condition_variable thread_ended_;
  bool has_ended_ = false;
};

}  // namespace

MailedCalls& blocking_calls() { return MailedCalls::of_this_loop<blocking_call>(); }

std::exception_ptr blocking_call_refusal() { return BlockingThreads::instance().refusal(); }

void send_blocking_call(MailedCalls& calls, std::unique_ptr<RemoteCall>& call) {
  BlockingThreads::instance().submit(calls, call);
}

void end_blocking_threads() noexcept { BlockingThreads::instance().end(); }

}  // namespace rondo::detail
