#include "loop_record.hpp"

#include <algorithm>
#include <rondo/detail/allocator.hpp>
#include <rondo/detail/loop_core.hpp>

namespace rondo::detail {

// Waits in the mailbox as a post does, but is not counted or traced as a callback.
class LoopRecord::Probe final : public Notice {
 public:
  using Notice::Notice;
  void on_notice() override { own_record->answer_probe(); }
};

LoopRecord::LoopRecord(LoopView& loop)
    : view(loop),
      stall_limit(std::max(loop.settings().stall_limit.value_or(Duration()), Duration())),
      probe_(make_ref<Probe>(loop.shared())) {}

LoopRecord::~LoopRecord() = default;

LoopRecord& LoopRecord::require(std::string_view operation) {
  if (own_record == nullptr) throw_no_loop(operation);
  return *own_record;
}

void LoopRecord::fall_asleep() noexcept {
  // Release: pairs with the load in read_timing(), which must then see that idleness has begun.
  sleep_edges_.store(sleep_edges() + 1, std::memory_order_release);
}

void LoopRecord::wake() noexcept {
  if (const Duration since = timed_since_.load(); since != Duration() && idleness_.load() == 0) [[unlikely]] {
    // Timing was turned on during this sleep, so its beginning was not announced.
    set_idleness({.total = steady_time() - since, .goes_on = false}, {});
  }
  sleep_edges_.store(sleep_edges() + 1);
}

// The low bit says whether the loop is idle. If so, the rest is the total less the present time.
LoopRecord::Idleness LoopRecord::idleness(Duration now) const noexcept {
  const std::int64_t word = idleness_.load();
  const bool goes_on = (word & 1) != 0;
  return {.total = Duration(word >> 1) + (goes_on ? now : Duration()), .goes_on = goes_on};
}

void LoopRecord::set_idleness(Idleness idleness, Duration now) noexcept {
  idleness_.store(idleness.goes_on ? ((idleness.total - now).count() * 2) + 1 : idleness.total.count() * 2);
}

void LoopRecord::begin_idleness() noexcept {
  const Duration now = steady_time();
  set_idleness({.total = idleness(now).total, .goes_on = true}, now);
}

void LoopRecord::end_idleness() noexcept {
  const Duration now = steady_time();
  set_idleness({.total = idleness(now).total, .goes_on = false}, now);
}

void LoopRecord::sample_delay(Duration now) noexcept {
  if (is_asleep() || idleness(now).goes_on || probed_at_.load() != Duration()) return;
  probed_at_.store(now);
  probe_->wake();
}

void LoopRecord::ask_for_stock(Duration now) noexcept {
  constexpr Duration fresh_for = std::chrono::milliseconds(100);  // measuring walks the heap's pages
  if (now - stock_taken_at_.load() < fresh_for) return;
  owes_stock_.store(true);
  probe_->wake();
}

void LoopRecord::answer_probe() noexcept {
  if (const Duration sent = probed_at_.exchange({}); sent != Duration()) {
    // Also the samples that could not be sent meanwhile, or one long stall would weigh no more than one short wait.
    for (Duration delay = steady_time() - sent; delay > Duration(); delay -= delay_sampling) delays_.add(delay);
  }
  if (owes_stock()) take_stock();
}

void LoopRecord::take_stock() noexcept {
  std::size_t unread = 0;
  view.inspect(QueueKind::resources, [&](const Waiting& resource) {
    if (resource.kind == "port") unread += resource.backlog;
    return true;
  });
  unread_messages_.store(unread);
  allocated_bytes_.store(thread_heap_size());
  stock_taken_at_.store(steady_time());
  owes_stock_.store(false);
}

perf::LoopTiming LoopRecord::read_timing() const noexcept {
  const bool slept_throughout = is_asleep() && idleness_.load() == 0;
  const Duration now = steady_time();
  const Duration span = now - timed_since_.load();
  const Duration idle = slept_throughout ? span : std::clamp(idleness(now).total, Duration(), span);
  perf::LoopTiming timing{.busy = span - idle, .idle = idle, .delay = delays_.read()};
  timing.delay.buckets.front() += idle / delay_sampling;  // an idle loop is not woken to say that it has no delay
  return timing;
}

perf::LoopMetrics LoopRecord::read() const {
  const Activity& activity = view.activity();
  const QueueDepths depths = view.depths();
  perf::LoopMetrics figures;
  figures.name = view.settings().name;
  figures.index = index.value_or(0);
  figures.turns = activity.turns;
  std::ranges::copy(activity.callbacks, figures.callbacks.begin());
  figures.ticks = activity.ticks_begun;
  figures.microtasks = activity.microtasks_begun;
  figures.sleeps = activity.sleeps;
  figures.wake_ups = activity.wake_ups;
  figures.stalls = tracker.stalls();
  figures.timers = depths.timers;
  figures.immediates = depths.immediates;
  figures.resources = depths.resources;
  figures.posts = depths.posts;
  if (stock_taken_at_.load() != Duration()) {
    figures.allocated_bytes = allocated_bytes_.load();
    figures.unread_messages = unread_messages_.load();
  }
  if (timed_since_.load() != Duration()) figures.timing = read_timing();
  return figures;
}

}  // namespace rondo::detail
