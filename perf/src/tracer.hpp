// Records what every loop does.
//
//  - Each loop, and each other thread that sends a message, writes to a track of its own. The track's mutex is there
//    for collect(), which may come while loops are running.
//  - One counter orders the events of all tracks and bounds them. The first `limit` are kept, and the rest counted.
//    So is an event for which there is no memory.
//  - A phase is recorded only once something happens in it, or a loop's empty phases would fill the trace.
#pragma once

#include <deque>
#include <mutex>
#include <rondo/error.hpp>

#include "trace.hpp"

namespace rondo::detail {

// Except for collect(), each call is about the calling thread.
class Tracer {
 public:
  Tracer(std::uint64_t limit, bool with_queues);

  void start_loop(LoopView& loop);
  void end_loop();
  void enter_phase();
  // A step or a sleep.
  void begin(TraceEvent::Kind kind);
  void end();
  void mark(TraceEvent::Kind kind, MessageId message);

  Trace collect();

 private:
  struct Track {
    std::string name;
    std::uint32_t number = 0;
    std::mutex mutex;
    std::deque<TraceEvent> events;
  };

  // Where a thread is in its track. The pointers are null for what is not open, or was dropped.
  struct Cursor {
    Track* track = nullptr;
    LoopView* loop = nullptr;
    TraceEvent* phase = nullptr;
    TraceEvent* span = nullptr;
    std::chrono::nanoseconds unrecorded_phase_began{0};
  };

  [[nodiscard]] bool is_full() const noexcept { return next_order_.load() >= limit_; }
  Track* add_track(LazyText name) noexcept;
  TraceEvent* record(TraceEvent::Kind kind, MessageId message = {}, std::chrono::nanoseconds began = {}) noexcept;
  static void close(TraceEvent*& event);

  static thread_local Cursor cursor;

  const std::uint64_t limit_;
  const bool with_queues_;
  const std::chrono::nanoseconds started_;
  Atomic<std::uint64_t> next_order_{0};
  Atomic<std::uint64_t> without_memory_{0};
  std::deque<Track> tracks_;  // with the registry's mutex
};

// Reads RONDO_TRACE, and arranges for the file to be written. Null if it is not set; otherwise never destroyed.
Tracer* start_tracing();

}  // namespace rondo::detail
