#include <algorithm>
#include <map>
#include <rondo/perf/metrics.hpp>
#include <set>
#include <thread>

#include "registry.hpp"
#include "text.hpp"
#include "watchdog.hpp"

namespace rondo {
namespace detail {
namespace {

std::string_view name_in(const LoopRecord& loop) { return loop.view.settings().name; }
std::string_view name_in(const PoolRecord& pool) { return pool.view.name(); }

// Gives each newcomer the lowest index that is free under its name, so that workers which come and go reuse a few
// series. Names are compared as they will be printed.
template <class Record>
void give_indices(List<Record>& records) {
  struct Indices {
    std::set<std::size_t> taken;
    std::size_t next = 0;
  };
  std::map<std::string, Indices> by_name;
  for (const Record& record : records) {
    if (record.index) by_name[valid_utf8(name_in(record))].taken.insert(*record.index);
  }
  for (Record& record : records) {
    if (record.index) continue;
    Indices& indices = by_name[valid_utf8(name_in(record))];
    while (indices.taken.contains(indices.next)) ++indices.next;
    record.index = indices.next++;
  }
}

void ask_other_loops(std::chrono::nanoseconds patience) {
  constexpr std::chrono::microseconds between_looks{100};
  const auto asked_at = steady_time();
  std::unique_lock lock(registry().mutex);
  for (LoopRecord& loop : registry().loops) {
    if (&loop != own_record) loop.ask_for_stock(asked_at);
  }
  const auto has_answered = [](const LoopRecord& loop) { return &loop == own_record || !loop.owes_stock(); };
  while (!registry().loops.visit_while(has_answered) && steady_time() - asked_at < patience) {
    lock.unlock();
    std::this_thread::sleep_for(between_looks);
    lock.lock();
  }
}

perf::PoolMetrics read_pool(const PoolRecord& pool) {
  perf::PoolMetrics figures;
  figures.name = pool.view.name();
  figures.index = pool.index.value_or(0);
  figures.workers = pool.view.workers();
  figures.queued = pool.view.queued();
  if (observation.times.load()) figures.timing = {.wait = pool.waits.read(), .run = pool.runs.read()};
  return figures;
}

}  // namespace
}  // namespace detail

namespace perf {

using detail::registry;

double LoopTiming::utilisation() const noexcept {
  return busy.count() == 0 ? 0 : std::chrono::duration<double>(busy) / (busy + idle);
}

LoopTiming LoopTiming::operator-(const LoopTiming& earlier) const noexcept {
  return {.busy = std::max(busy - earlier.busy, {}),
          .idle = std::max(idle - earlier.idle, {}),
          .delay = delay - earlier.delay};
}

void enable_timing() {
  const std::lock_guard lock(registry().mutex);
  if (detail::observation.times.load()) return;
  for (detail::LoopRecord& loop : registry().loops) loop.start_timing();
  detail::observation.times.store(true);
  for (const detail::LoopRecord& loop : registry().loops) detail::watchdog().attend_to(loop);
}

Metrics metrics(std::optional<std::chrono::nanoseconds> patience) {
  const bool is_on_a_loop = detail::own_record != nullptr;
  if (is_on_a_loop) detail::own_record->take_stock();
  if (!patience || patience->count() > 0) {
    detail::ask_other_loops(patience.value_or(std::chrono::milliseconds(is_on_a_loop ? 0 : 5)));
  }

  const std::lock_guard lock(registry().mutex);
  detail::give_indices(registry().loops);
  detail::give_indices(registry().pools);
  Metrics figures;
  for (const detail::LoopRecord& loop : registry().loops) figures.loops.push_back(loop.read());
  for (const detail::PoolRecord& pool : registry().pools) figures.pools.push_back(detail::read_pool(pool));
  return figures;
}

LoopMetrics this_loop_metrics() {
  detail::LoopRecord& loop = detail::LoopRecord::require("this_loop_metrics");
  loop.take_stock();
  const std::lock_guard lock(registry().mutex);
  if (!loop.index) detail::give_indices(registry().loops);
  return loop.read();
}

}  // namespace perf
}  // namespace rondo
