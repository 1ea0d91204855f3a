#include "pool_core.hpp"

#include <algorithm>
#include <bit>
#include <rondo/parallelism.hpp>

#include "pool_worker.hpp"
#include "process_exit.hpp"

namespace rondo::detail {
namespace {

PoolOptions checked(PoolOptions options) {
  constexpr std::size_t most_workers = 4096;
  if (options.workers == 0) options.workers = available_parallelism();
  if (options.workers > most_workers) {
    throw Error(std::errc::invalid_argument, "Pool: workers must be at most " + std::to_string(most_workers));
  }
  if (options.max_queue == 0) throw Error(std::errc::invalid_argument, "Pool: max_queue must be at least 1");
  return options;
}

}  // namespace

std::shared_ptr<PoolCore> PoolCore::start(PoolOptions chosen, WorkerInit worker_init) {
  const auto pool = std::make_shared<PoolCore>(std::move(chosen), std::move(worker_init));
  pool->threads_.reserve(pool->workers());
  end_at_exit(pool);
  try {
    for (std::size_t index = 0; index < pool->workers(); ++index) {
      const std::scoped_lock lock(pool->mutex_);
      pool->threads_.push_back(start_thread(
          pool->options.name + " " + std::to_string(index), [pool, index] { run_pool_worker(*pool, index); },
          pool->options.loop.stack_size));
      ++pool->running_threads_;
    }
  } catch (...) {
    pool->end_workers();
    pool->join();
    throw;
  }
  return pool;
}

PoolCore::PoolCore(PoolOptions chosen, WorkerInit worker_init)
    : options(checked(std::move(chosen))), init(std::move(worker_init)) {
  if (observation.observer != nullptr) observation.observer->on_pool_start(*this);
}

PoolCore::~PoolCore() {
  if (observation.observer != nullptr) observation.observer->on_pool_end(*this);
}

bool PoolCore::add_caller(Caller& caller, bool continues) {
  const std::scoped_lock lock(mutex_);
  if (ending_ || (is_closing() && !continues)) return false;
  callers_.push_back(caller);
  return true;
}

void PoolCore::remove_caller(Caller& caller) noexcept {
  unlist(caller);
  std::unique_lock lock(mutex_);
  caller.unlink();
  if (is_closing() && callers_.empty()) end_workers(std::move(lock));
}

void PoolCore::list(const std::shared_ptr<Caller>& caller) {
  for (Slot& slot : slots_) slot.room.reserve(std::bit_ceil(listed_.size() + 1));
  listed_.push_back(caller);
  caller->is_listed = true;
  listing_version_.fetch_add(1);
}

void PoolCore::unlist(Caller& caller) noexcept {
  if (!caller.is_listed) return;
  const std::scoped_lock lock(mutex_);
  std::erase_if(listed_, [&](const auto& other) { return other.get() == &caller; });
  caller.is_listed = false;
  caller.limit.store(0);
  listing_version_.fetch_add(1);
}

void PoolCore::refresh_cursors(std::size_t index) noexcept {
  Slot& slot = slots_[index];
  slot.cursors.clear();  // without the mutex, since a caller may die with users' results in it
  const std::scoped_lock lock(mutex_);
  if (slot.cursors.capacity() < slot.room.capacity()) slot.cursors.swap(slot.room);
  for (const auto& caller : listed_) slot.cursors.push_back({.caller = caller});
}

PoolCore::Backlog PoolCore::count_queued() const noexcept {
  Backlog backlog{.from_outside = lanes.size()};
  std::size_t withdrawn_forks = 0;
  for (const auto& caller : listed_) {
    (caller->is_worker ? backlog.forks : backlog.from_outside) += caller->jobs.size();
    (caller->is_worker ? withdrawn_forks : backlog.withdrawn) += std::max<std::ptrdiff_t>(0, caller->withdrawn.load());
  }
  backlog.from_outside -= std::min(backlog.from_outside, backlog.withdrawn);
  backlog.forks -= std::min(backlog.forks, withdrawn_forks);
  return backlog;
}

std::size_t PoolCore::queued() {
  if (is_inherited()) return 0;
  const std::scoped_lock lock(mutex_);
  const Backlog backlog = count_queued();
  return backlog.from_outside + backlog.forks;
}

PoolClient::Admission PoolCore::admit(const std::shared_ptr<Caller>& caller, bool continues) {
  // A cancelled job stays in the queue until a worker gets to it. These are bounded too, for when none does.
  constexpr std::size_t most_withdrawn = std::size_t{1} << 20U;
  constexpr std::size_t largest_share = std::size_t{1} << 16U;
  constexpr std::chrono::milliseconds longest_wait_for_retry{100};

  const std::scoped_lock lock(mutex_);
  if (ending_ || !caller->linked() || (is_closing() && !continues)) return PoolClient::Admission::refused;
  if (failure_ && std::chrono::steady_clock::now() + longest_wait_for_retry < next_retry_) {
    return PoolClient::Admission::refused;
  }
  restart_failed_workers();
  if (!caller->is_listed) list(caller);

  if (caller->is_worker) {
    const std::size_t waiting = caller->jobs.size() + lanes.size();
    const std::size_t bound = options.max_queue + std::min(most_queued_forks, SIZE_MAX - options.max_queue);
    if (waiting >= bound) return PoolClient::Admission::queue_full;
    caller->limit.store(caller->submitted + std::min(bound - waiting, largest_share));
    return PoolClient::Admission::granted;
  }
  const Backlog backlog = count_queued();
  if (backlog.from_outside >= options.max_queue || backlog.withdrawn >= most_withdrawn) {
    return PoolClient::Admission::queue_full;
  }
  const std::size_t share = std::min((options.max_queue - backlog.from_outside - 1) / listed_.size(), largest_share);
  for (const auto& each : listed_) {
    if (!each->is_worker) each->limit.store(each->submitted + share + (each == caller ? 1 : 0));
  }
  return PoolClient::Admission::granted;
}

std::exception_ptr PoolCore::failure() {
  const std::scoped_lock lock(mutex_);
  if (!ending_) return failure_;
  return make_failure(errc::closed, [this] { return "Pool::run: pool '" + options.name + "' has ended"; });
}

void PoolCore::ask_for_retry() noexcept {
  const std::scoped_lock lock(mutex_);
  restart_failed_workers();
}

void PoolCore::restart_failed_workers() noexcept {
  if (!std::exchange(has_workers_awaiting_retry_, false)) return;
  failure_ = nullptr;
  troubled_.store(is_closing());
  ++retries_;
  changed_.notify_all();
}

void PoolCore::report_start(std::size_t index) noexcept {
  const std::scoped_lock lock(mutex_);
  slots_[index].has_given_up = false;
  failure_ = nullptr;
}

void PoolCore::report_failure(std::size_t index, const std::exception_ptr& failure,
                              time_point earliest_retry) noexcept {
  std::unique_lock lock(mutex_);
  const std::uint64_t retries = retries_;
  next_retry_ = std::max(next_retry_, earliest_retry);
  troubled_.store(true);  // a caller whose keyed job is not among those below sees this, and asks for a retry
  has_workers_awaiting_retry_ = slots_[index].has_given_up = true;
  if (std::ranges::all_of(slots_, &Slot::has_given_up)) {
    failure_ = failure;
    tell_clients();
  }
  lock.unlock();
  for (LanedJob& job : lanes.take_keyed(index)) {
    if (!job.caller->claim(index, job.call)) continue;
    job.call->fail(failure);
    job.caller->send_back(index, std::move(job.call));
  }
  lock.lock();
  changed_.wait(lock, [&] { return ending_ || retries_ != retries; });
}

void PoolCore::pause_until(time_point time) noexcept {
  std::unique_lock lock(mutex_);
  changed_.wait_until(lock, time, [this] { return ending_; });
}

void PoolCore::tell_clients() noexcept {
  troubled_.store(true);
  for (Caller& caller : callers_) caller.review->wake();
}

void PoolCore::close() noexcept {
  std::unique_lock lock(mutex_);
  if (closing_.exchange(true)) return;
  tell_clients();
  if (callers_.empty()) end_workers(std::move(lock));
}

void PoolCore::end_workers(std::unique_lock<std::mutex> lock) noexcept {
  if (std::exchange(ending_, true)) return;
  closing_.store(true);
  tell_clients();
  changed_.notify_all();
  lock.unlock();  // terminate() runs users' stop callbacks, and the slots' links no longer change
  for (const Slot& slot : slots_) {
    if (slot.link) slot.link->terminate(0);
  }
}

void PoolCore::when_ended(Task notice) {
  std::unique_lock lock(mutex_);
  if (running_threads_ != 0) return end_notices_.push_back(std::move(notice));
  lock.unlock();
  notice();
}

void PoolCore::join() noexcept {
  const bool is_own_thread = this_pool_thread.pool == this;
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return running_threads_ == (is_own_thread ? 1 : 0); });
  if (is_own_thread) return;
  std::vector<Thread> ended = std::exchange(threads_, {});
  lock.unlock();
  for (Thread& thread : ended) thread.join();
}

std::shared_ptr<LoopLink> PoolCore::new_worker_link(std::size_t index) {
  const std::scoped_lock lock(mutex_);
  if (ending_) return nullptr;
  return slots_[index].link = std::make_shared<LoopLink>();
}

void PoolCore::report_thread_end() {
  std::unique_lock lock(mutex_);
  changed_.notify_all();
  if (--running_threads_ != 0) return;
  lock.unlock();  // no notice is added from here on
  for (Task& notice : std::exchange(end_notices_, {})) notice();
}

}  // namespace rondo::detail
