// The record of one random scenario: what became of each message, call and loop.
//
// It adds no synchronisation of its own, which would hide Rondo's races from ThreadSanitizer. Its atomics are relaxed
// and order nothing. Each plain field has one writer at a time, and passes between threads only as its port does.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <stop_token>
#include <string>
#include <vector>

namespace rondo::chaos {

class Tally {
 public:
  std::size_t add() noexcept { return count_.fetch_add(1, std::memory_order_relaxed); }
  [[nodiscard]] std::size_t get() const noexcept { return count_.load(std::memory_order_relaxed); }

 private:
  std::atomic<std::size_t> count_{0};
};

// One message, or one call's argument.
struct Entry {
  // It stays unknown if the sender's loop ends before the promise settles.
  enum class Answer : std::uint8_t { unknown, accepted, refused };

  Answer answer = Answer::unknown;
  Tally delivered;
  Tally destroyed;
};

struct CountDestruction {
  void operator()(Entry* entry) const noexcept { entry->destroyed.add(); }
};

// Travels in a message.
using Receipt = std::unique_ptr<Entry, CountDestruction>;

// One direction of a channel.
struct Stream {
  std::array<Entry, 48> entries;
  std::size_t sent = 0;
  bool is_shared = false;  // one sender's part of the shared channel

  // The receiver's.
  const Entry* latest = nullptr;
  bool read_to_end = false;
  bool closed_by_receiver = false;
};

struct LoopRecord {
  bool finished = false;  // every promise of its actor settled
  bool threw = false;
  bool exited = false;
};

// What happened over many scenarios, to show that they reach what they claim to.
struct Coverage {
  Tally delivered, refused, destroyed_unread, ports_moved, cancelled, calls_run, workers, forced_ends, selected,
      funnelled;
};

class Ledger {
 public:
  explicit Ledger(Coverage& totals) : coverage(totals) {}

  // A channel is two neighbouring streams. These give null once the scenario has used up its share.
  Stream* new_channel() { return claim(streams_, channels_.add() * 2); }
  Entry* new_call() { return claim(calls_, call_count_.add()); }
  LoopRecord* new_actor() { return claim(loops_, loop_count_.add()); }
  Stream& reverse_of(const Stream& stream) {
    return streams_[static_cast<std::size_t>(&stream - streams_.data()) ^ 1U];
  }

  // The stream that this message is of.
  Stream& stream_of(const Entry& entry) {
    return *std::ranges::find_if(streams_, [&](const Stream& stream) { return &entry <= &stream.entries.back(); });
  }

  // The receiver's checks of a message that has come.
  void note_arrival(Stream& stream, Entry& entry);
  void require(bool holds, const std::string& otherwise);

  // Once every thread has ended: the broken promises.
  std::vector<std::string> audit();

  Coverage& coverage;
  std::array<std::stop_source, 12> stops;
  bool has_read_shared_to_end = false;

 private:
  static auto claim(auto& records, std::size_t index) -> decltype(records.data()) {
    return index < records.size() ? &records[index] : nullptr;
  }
  void audit_entry(const Entry& entry, const std::string& name);
  void audit_stream(const Stream& stream, const std::string& name);

  std::array<Stream, 116> streams_;
  std::array<Entry, 128> calls_;
  std::array<LoopRecord, 10> loops_;
  Tally channels_, call_count_, loop_count_;

  std::mutex mutex_;  // taken only on a violation
  std::vector<std::string> violations_;
};

}  // namespace rondo::chaos
