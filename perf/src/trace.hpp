// A trace as it is kept in memory, and the two formats that it is written in.
#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <ostream>
#include <rondo/detail/observer.hpp>
#include <string>
#include <vector>

namespace rondo::detail {

// The first few entries of each of a loop's queues.
struct QueueSnapshot {
  static constexpr std::size_t shown = 8;
  static constexpr std::size_t counted = 100;

  struct Entry {
    std::string kind;
    Waiting details;  // without its kind, which may not last
  };
  struct Queue {
    QueueKind kind;
    std::size_t length = 0;  // up to `counted`
    std::vector<Entry> first;
  };
  std::vector<Queue> queues;  // those that are not empty
};

struct TraceEvent {
  // The first three are in the order of StepKind. They and the next two last for a while; the rest are moments.
  enum class Kind : std::uint8_t { callback, tick, microtask, phase, sleep, send, receive, loop_end };

  std::uint64_t order = 0;  // among the events of all threads
  std::chrono::nanoseconds begin{0};
  std::chrono::nanoseconds end{0};  // zero while it lasts
  std::uint64_t turn = 0;
  Site site;
  MessageId message{};
  std::shared_ptr<const QueueSnapshot> waiting;  // as it began; only for a page
  std::uint32_t track = 0;
  Kind kind = Kind::callback;
  Phase phase = Phase::main;

  [[nodiscard]] bool is_step() const noexcept { return kind <= Kind::microtask; }
  [[nodiscard]] const char* kind_name() const noexcept {
    constexpr std::array names{"callback", "tick", "microtask", "phase", "sleep", "send", "receive", "end"};
    return names[static_cast<std::size_t>(kind)];
  }
};

struct Trace {
  // Indices of events.
  struct Arrow {
    std::size_t send;
    std::size_t receive;
  };

  std::vector<std::string> tracks;
  std::vector<TraceEvent> events;  // in order, all ended, with times from the start of the program
  std::vector<Arrow> arrows;
  std::uint64_t dropped = 0;
};

void write_trace_events(std::ostream& out, const Trace& trace);
void write_trace_page(std::ostream& out, const Trace& trace);

}  // namespace rondo::detail
