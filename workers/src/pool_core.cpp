#include "pool_core.hpp"

#include <algorithm>
#include <bit>
#include <chrono>
#include <rondo/parallelism.hpp>

namespace rondo::detail {
namespace {

PoolOptions checked(PoolOptions options) {
  constexpr std::size_t most_workers = 4096;
  if (options.workers == 0) options.workers = available_parallelism();
  if (options.workers > most_workers) {
    throw Error(std::errc::invalid_argument, "Pool: workers must be at most " + std::to_string(most_workers));
  }
  if (options.max_queue == 0 || options.max_jobs_per_worker == 0) {
    throw Error(std::errc::invalid_argument, "Pool: max_queue and max_jobs_per_worker must be at least 1");
  }
  return options;
}

}  // namespace

PoolCore::PoolCore(PoolOptions chosen, WorkerInit worker_init)
    : options(checked(std::move(chosen))), init(std::move(worker_init)) {
  if (observation.observer != nullptr) observation.observer->on_pool_start(*this);
}

PoolCore::~PoolCore() {
  if (observation.observer != nullptr) observation.observer->on_pool_end(*this);
}

bool PoolCore::add_caller(const std::shared_ptr<Caller>& caller) {
  const std::lock_guard lock(mutex_);
  if (is_closing()) return false;
  for (Slot& slot : slots_) slot.room.reserve(std::bit_ceil(callers_.size() + 1));
  callers_.push_back(caller);
  callers_version_.fetch_add(1);
  return true;
}

void PoolCore::remove_caller(const Caller& caller) noexcept {
  std::unique_lock lock(mutex_);
  std::erase_if(callers_, [&](const auto& other) { return other.get() == &caller; });
  callers_version_.fetch_add(1);
  if (is_closing() && callers_.empty()) end_workers(std::move(lock));
}

void PoolCore::refresh_cursors(std::size_t index) noexcept {
  Slot& slot = slots_[index];
  slot.cursors.clear();  // without the mutex, since a caller may die with users' results in it
  const std::lock_guard lock(mutex_);
  if (slot.cursors.capacity() < slot.room.capacity()) slot.cursors.swap(slot.room);
  for (const auto& caller : callers_) slot.cursors.push_back({.caller = caller});
}

std::size_t PoolCore::count_queued(bool with_withdrawn) const noexcept {
  std::ptrdiff_t count = 0;
  for (const auto& caller : callers_) {
    const std::ptrdiff_t withdrawn = with_withdrawn ? 0 : caller->withdrawn.load();
    count += std::max<std::ptrdiff_t>(0, static_cast<std::ptrdiff_t>(caller->jobs.size()) - withdrawn);
  }
  return static_cast<std::size_t>(count);
}

std::size_t PoolCore::queued() {
  const std::lock_guard lock(mutex_);
  return count_queued(false);
}

PoolClient::Admission PoolCore::admit(Caller& caller) {
  // A cancelled job stays in the queue until a worker gets to it. These are bounded too, for when none does.
  constexpr std::size_t most_withdrawn = std::size_t{1} << 20U;
  constexpr std::size_t largest_share = std::size_t{1} << 16U;

  const std::lock_guard lock(mutex_);
  if (is_closing() || failed_for_good_ == workers()) return PoolClient::Admission::refused;
  if (failure_) {
    failure_ = nullptr;
    troubled_.store(false);
    retry_.notify_all();
  }
  const std::size_t waiting = count_queued(false);
  if (waiting >= options.max_queue || count_queued(true) >= waiting + most_withdrawn) {
    return PoolClient::Admission::queue_full;
  }
  const std::size_t share = std::min((options.max_queue - waiting - 1) / callers_.size(), largest_share);
  for (const auto& each : callers_) each->limit.store(each->jobs.pushed() + share + (each.get() == &caller ? 1 : 0));
  return PoolClient::Admission::granted;
}

std::exception_ptr PoolCore::failure() {
  const std::lock_guard lock(mutex_);
  return failure_;
}

void PoolCore::tell_clients() noexcept {
  troubled_.store(true);
  for (const auto& caller : callers_) caller->review->wake();
}

void PoolCore::close() noexcept {
  std::unique_lock lock(mutex_);
  if (closing_.exchange(true)) return;
  tell_clients();
  if (callers_.empty()) end_workers(std::move(lock));
}

void PoolCore::end_workers(std::unique_lock<std::mutex> lock) noexcept {
  if (std::exchange(ending_, true)) return;
  retry_.notify_all();
  lock.unlock();  // terminate() runs users' stop callbacks, and the slots' links no longer change
  for (const Slot& slot : slots_) {
    if (slot.link) slot.link->terminate(0);
  }
}

void PoolCore::when_ended(Task notice) {
  std::unique_lock lock(mutex_);
  if (ended_threads_ != workers()) return end_notices_.push_back(std::move(notice));
  lock.unlock();
  notice();
}

std::shared_ptr<LoopLink> PoolCore::new_worker_link(std::size_t index) {
  const std::lock_guard lock(mutex_);
  if (ending_) return nullptr;
  return slots_[index].link = std::make_shared<LoopLink>();
}

void PoolCore::report_failure(std::exception_ptr failure, bool passing) {
  std::unique_lock lock(mutex_);
  ++(passing ? failed_for_now_ : failed_for_good_);
  if (failed_for_now_ + failed_for_good_ == workers()) {
    failure_ = std::move(failure);
    tell_clients();
  }
  if (!passing) return;
  if (!ending_) retry_.wait_for(lock, std::chrono::seconds(1));
  --failed_for_now_;
}

void PoolCore::report_thread_end() {
  std::unique_lock lock(mutex_);
  if (++ended_threads_ != workers()) return;
  lock.unlock();  // no notice is added from here on
  for (Task& notice : std::exchange(end_notices_, {})) notice();
}

PoolThreads::PoolThreads(PoolOptions options, WorkerInit init)
    : core(std::make_shared<PoolCore>(std::move(options), std::move(init))) {
  threads_.reserve(core->workers());
  try {
    for (std::size_t index = 0; index < core->workers(); ++index) {
      threads_.push_back(start_thread(
          core->options.name + " " + std::to_string(index), [pool = core, index] { run_pool_worker(*pool, index); },
          core->options.loop.stack_size));
    }
  } catch (...) {
    end_and_join();
    throw;
  }
}

void PoolThreads::end_and_join() noexcept {
  core->end_workers();
  const std::lock_guard lock(mutex_);
  if (pool_of_this_thread() == core.get()) return;  // a job held the last handle
  for (Thread& thread : std::exchange(threads_, {})) thread.join();
}

}  // namespace rondo::detail
