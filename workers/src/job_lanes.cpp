#include "job_lanes.hpp"

#include <algorithm>
#include <bit>
#include <iterator>

namespace rondo::detail {
namespace {

JobKinds occupied(const auto& lanes) noexcept {
  JobKinds kinds = 0;
  for (std::size_t bit = 0; bit < lanes.size(); ++bit) kinds |= lanes[bit].empty() ? 0U : 1U << bit;
  return kinds;
}

}  // namespace

// The sum of the key's digits, in a base that is the number of workers.
std::size_t JobLanes::worker_for(std::uint64_t key) const noexcept {
  const std::size_t base = workers_.size();
  std::size_t sum = 0;
  for (; base > 1 && key != 0; key /= base) sum += key % base;
  return sum % base;
}

void JobLanes::push(std::unique_ptr<RemoteCall>& call, const std::shared_ptr<Caller>& caller,
                    const JobOptions& options) {
  std::list<LanedJob> added;
  LanedJob& job = added.emplace_back(nullptr, caller, options.priority, caller->is_worker && !options.key);
  const std::scoped_lock lock(mutex_);
  if (options.key) {
    KeyQueue& queue = keys_[*options.key];
    queue.key = *options.key;
    queue.jobs.splice(queue.jobs.end(), added);
    if (++queue.counts[std::to_underlying(options.priority)] == 1) relink(queue);
  } else {
    auto& lane = shared_[std::to_underlying(job.priority) + (job.is_fork ? priority_count : 0)];
    lane.splice(job.is_fork ? lane.begin() : lane.end(), added);
    publish_shared_kinds();
  }
  job.call = std::move(call);
  ++size_;
}

LanedJob JobLanes::take(std::size_t worker, JobKinds kinds) noexcept {
  std::list<LanedJob> taken;
  const std::scoped_lock lock(mutex_);
  WorkerLanes& own = workers_[worker];
  const JobKinds keyed = kinds & own.kinds.load();
  const JobKinds shared = kinds & shared_kinds_.load();
  own.is_turn_of_keys = keyed != 0 && (shared == 0 || !own.is_turn_of_keys);
  if (own.is_turn_of_keys) {
    KeyQueue& queue = own.keys[std::countr_zero(keyed)].front();
    move_out(queue, queue.jobs.begin(), taken);
    relink(queue);
  } else if (shared != 0) {
    auto& lane = shared_[std::bit_width(shared) - 1];  // forks first
    taken.splice(taken.end(), lane, lane.begin());
    --size_;
    publish_shared_kinds();
  }
  return taken.empty() ? LanedJob() : std::move(taken.front());
}

std::list<LanedJob> JobLanes::take_keyed(std::size_t worker) noexcept {
  std::list<LanedJob> taken;
  const std::scoped_lock lock(mutex_);
  for (List<KeyQueue>& keys : workers_[worker].keys) {
    while (!keys.empty()) {
      KeyQueue& queue = keys.front();
      while (!queue.jobs.empty()) move_out(queue, queue.jobs.begin(), taken);
      relink(queue);
    }
  }
  return taken;
}

std::list<LanedJob> JobLanes::take_those_of(const Caller& caller) noexcept {
  const auto for_each_of_caller = [&](std::list<LanedJob>& lane, auto take) {
    for (auto next = lane.begin(); next != lane.end();) {
      if (const auto job = next++; job->caller.get() == &caller) take(job);
    }
  };
  std::list<LanedJob> taken;
  const std::scoped_lock lock(mutex_);
  for (auto& lane : shared_) for_each_of_caller(lane, [&](auto job) { taken.splice(taken.end(), lane, job); });
  size_ = size_ - taken.size();
  publish_shared_kinds();
  for (auto next = keys_.begin(); next != keys_.end();) {
    KeyQueue& queue = (next++)->second;
    for_each_of_caller(queue.jobs, [&](auto job) { move_out(queue, job, taken); });
    relink(queue);
  }
  return taken;
}

void JobLanes::move_out(KeyQueue& queue, std::list<LanedJob>::iterator job, std::list<LanedJob>& taken) noexcept {
  --queue.counts[std::to_underlying(job->priority)];
  taken.splice(taken.end(), queue.jobs, job);
  --size_;
}

// To the back of the keys of its priority. An empty queue is destroyed.
void JobLanes::relink(KeyQueue& queue) noexcept {
  WorkerLanes& lanes = workers_[worker_for(queue.key)];
  queue.unlink();
  if (queue.jobs.empty()) {
    keys_.erase(auto(queue.key));
  } else {
    const auto* highest = std::ranges::find_if(queue.counts, [](std::size_t count) { return count != 0; });
    lanes.keys[highest - queue.counts.begin()].push_back(queue);
  }
  lanes.kinds.store(occupied(lanes.keys));
}

void JobLanes::publish_shared_kinds() noexcept { shared_kinds_.store(occupied(shared_)); }

}  // namespace rondo::detail
