// A pool's queued jobs that have a priority or a key, from all callers, under one mutex.
//
//  - Roots of one priority start oldest first, and forks newest first.
//  - A key's jobs start in order, on the key's worker. They all wait with the highest priority among them, and the
//    keys of one priority take turns.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <list>
#include <memory>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "caller.hpp"
#include "job_kinds.hpp"

namespace rondo::detail {

struct LanedJob {
  std::unique_ptr<RemoteCall> call;
  std::shared_ptr<Caller> caller;
  Priority priority = Priority::normal;
  bool is_fork = false;
};

class JobLanes {
 public:
  explicit JobLanes(std::size_t workers) : workers_(workers) {}

  // Consecutive keys get different workers, and so do multiples of a number.
  [[nodiscard]] std::size_t worker_for(std::uint64_t key) const noexcept;

  // If this throws, `call` is untouched. It publishes the job with a seq_cst store.
  void push(std::unique_ptr<RemoteCall>& call, const std::shared_ptr<Caller>& caller, const JobOptions& options);

  [[nodiscard]] JobKinds for_any_worker() const noexcept { return shared_kinds_.load(); }
  [[nodiscard]] JobKinds for_only(std::size_t worker) const noexcept { return workers_[worker].kinds.load(); }

  // A job of one of those kinds, all of one priority. Its call is null if there is none.
  LanedJob take(std::size_t worker, JobKinds kinds) noexcept;
  std::list<LanedJob> take_keyed(std::size_t worker) noexcept;
  std::list<LanedJob> take_those_of(const Caller& caller) noexcept;

  [[nodiscard]] std::size_t size() const noexcept { return size_; }

 private:
  struct KeyQueue : Link<KeyQueue> {
    std::uint64_t key = 0;
    std::list<LanedJob> jobs;                          // never empty while the mutex is free
    std::array<std::size_t, priority_count> counts{};  // of those, by priority
  };
  struct alignas(cache_line) WorkerLanes {
    Atomic<JobKinds> kinds{0};
    std::array<List<KeyQueue>, priority_count> keys;
    bool is_turn_of_keys = false;
  };

  // Under the mutex.
  void move_out(KeyQueue& queue, std::list<LanedJob>::iterator job, std::list<LanedJob>& taken) noexcept;
  void relink(KeyQueue& queue) noexcept;
  void publish_shared_kinds() noexcept;

  alignas(cache_line) Atomic<JobKinds> shared_kinds_{0};
  std::vector<WorkerLanes> workers_;

  alignas(cache_line) std::mutex mutex_;
  std::array<std::list<LanedJob>, 2 * priority_count> shared_;  // by the bit of their kind
  std::unordered_map<std::uint64_t, KeyQueue> keys_;
  Gauge<std::size_t> size_;
};

}  // namespace rondo::detail
