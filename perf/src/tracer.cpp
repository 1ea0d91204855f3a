#include "tracer.hpp"

#include <unistd.h>

#include <algorithm>
#include <map>

#include "registry.hpp"

namespace rondo::detail {
namespace {

using EventKind = TraceEvent::Kind;

QueueSnapshot::Queue snapshot_of(LoopView& loop, QueueKind kind, bool skip_first) {
  QueueSnapshot::Queue queue{.kind = kind, .length = 0, .first = {}};
  std::vector<Waiting> found;
  loop.inspect(kind, [&](const Waiting& waiting) {
    if (std::exchange(skip_first, false)) return true;
    // Timers come in rough order. All else is due at once, and so keeps its place.
    found.insert(std::ranges::upper_bound(found, waiting.due_in, {}, &Waiting::due_in), waiting);
    return found.size() < QueueSnapshot::counted;
  });
  if (kind == QueueKind::resources) {
    std::erase_if(found, [](const Waiting& resource) { return !resource.holds_loop && resource.backlog == 0; });
  }
  queue.length = found.size();
  found.resize(std::min(found.size(), QueueSnapshot::shown));
  for (Waiting& waiting : found) {
    queue.first.push_back({.kind = std::string(std::exchange(waiting.kind, {})), .details = waiting});
  }
  return queue;
}

std::shared_ptr<const QueueSnapshot> snapshot_for(LoopView& loop, const TraceEvent& event) {
  using enum QueueKind;
  auto snapshot = std::make_shared<QueueSnapshot>();
  for (const QueueKind kind : {ticks, microtasks, pending, immediates, close, timers, resources}) {
    // A timer or an immediate leaves its queue only after its callback has begun.
    const bool runs_first = event.kind == EventKind::callback && ((kind == timers && event.phase == Phase::timers) ||
                                                                  (kind == immediates && event.phase == Phase::check));
    QueueSnapshot::Queue queue = snapshot_of(loop, kind, runs_first);
    if (queue.length != 0) snapshot->queues.push_back(std::move(queue));
  }
  return snapshot;
}

// An id may be used again, so a receipt belongs to the latest send before it.
std::vector<Trace::Arrow> match_messages(const std::vector<TraceEvent>& events) {
  std::vector<Trace::Arrow> arrows;
  std::map<std::pair<std::uintptr_t, std::uint64_t>, std::size_t> under_way;
  for (std::size_t index = 0; index < events.size(); ++index) {
    const TraceEvent& event = events[index];
    const std::pair id(event.message.carrier, event.message.number);
    if (event.kind == EventKind::send) under_way[id] = index;
    if (event.kind != EventKind::receive) continue;
    if (const auto sent = under_way.extract(id)) arrows.push_back({.send = sent.mapped(), .receive = index});
  }
  return arrows;
}

}  // namespace

constinit thread_local Tracer::Cursor Tracer::cursor;

Tracer::Tracer(std::uint64_t limit, bool with_queues)
    : limit_(limit), with_queues_(with_queues), started_(steady_time()) {}

// Null once the trace is full, so that tracks are bounded too, or if there is no memory.
Tracer::Track* Tracer::add_track(LazyText name) noexcept try {
  if (is_full()) return nullptr;
  std::string text = name.text();
  const std::lock_guard lock(registry().mutex);
  Track& track = tracks_.emplace_back();
  track.name = std::move(text);
  track.number = static_cast<std::uint32_t>(tracks_.size() - 1);
  return &track;
} catch (const std::bad_alloc&) {
  return nullptr;
}

TraceEvent* Tracer::record(EventKind kind, MessageId message, std::chrono::nanoseconds began) noexcept try {
  TraceEvent event;
  event.order = next_order_.fetch_add(1);
  if (event.order >= limit_) return nullptr;
  if (cursor.track == nullptr) throw std::bad_alloc();
  event.kind = kind;
  event.message = message;
  event.track = cursor.track->number;
  if (cursor.loop != nullptr) {
    const Activity& activity = cursor.loop->activity();
    event.phase = activity.phase;
    event.turn = activity.turns;
    if (event.is_step()) event.site = activity.running;
    if (with_queues_ && (event.is_step() || kind == EventKind::sleep))
      event.waiting = snapshot_for(*cursor.loop, event);
  }
  event.begin = kind == EventKind::phase ? began : steady_time();
  if (kind > EventKind::sleep) event.end = event.begin;
  const std::lock_guard lock(cursor.track->mutex);
  return &cursor.track->events.emplace_back(std::move(event));
} catch (const std::bad_alloc&) {
  without_memory_.fetch_add(1);
  return nullptr;
}

void Tracer::close(TraceEvent*& event) {
  if (event == nullptr) return;
  const std::lock_guard lock(cursor.track->mutex);
  event->end = steady_time();
  // A posted task tells its site only once it has begun.
  if (event->is_step() && event->site.line() == 0) event->site = cursor.loop->activity().running;
  event = nullptr;
}

void Tracer::start_loop(LoopView& loop) { cursor = {.track = add_track(loop.settings().name), .loop = &loop}; }

void Tracer::end_loop() {
  close(cursor.phase);
  record(EventKind::loop_end);
  // The track stays the thread's, for what the shutdown sends.
  cursor = {.track = cursor.track};
}

void Tracer::enter_phase() {
  close(cursor.phase);
  cursor.unrecorded_phase_began = steady_time();
}

void Tracer::begin(EventKind kind) {
  if (const auto began = std::exchange(cursor.unrecorded_phase_began, {}); began.count() != 0) {
    cursor.phase = record(EventKind::phase, {}, began);
  }
  cursor.span = record(kind);
}

void Tracer::end() { close(cursor.span); }

void Tracer::mark(EventKind kind, MessageId message) {
  if (cursor.track == nullptr) cursor.track = add_track([] { return "thread " + std::to_string(gettid()); });
  record(kind, message);
}

Trace Tracer::collect() {
  Trace trace;
  const std::uint64_t issued = next_order_.load();
  trace.dropped = issued - std::min(issued, limit_);
  trace.events.reserve(issued - trace.dropped);
  trace.dropped += without_memory_.load();
  {
    const std::lock_guard lock(registry().mutex);
    for (Track& track : tracks_) {
      const std::lock_guard track_lock(track.mutex);
      trace.tracks.push_back(track.name);
      trace.events.insert(trace.events.end(), track.events.begin(), track.events.end());
    }
  }
  const auto now = steady_time();
  for (TraceEvent& event : trace.events) {
    event.end = (event.end.count() != 0 ? event.end : now) - started_;
    event.begin -= started_;
  }
  std::ranges::sort(trace.events, {}, &TraceEvent::order);
  trace.arrows = match_messages(trace.events);
  return trace;
}

}  // namespace rondo::detail
