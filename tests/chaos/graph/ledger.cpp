#include "ledger.hpp"

#include <algorithm>

namespace rondo::chaos {

void Ledger::require(bool holds, const std::string& otherwise) {
  if (holds) return;
  const std::lock_guard lock(mutex_);
  violations_.push_back(otherwise);
}

void Ledger::note_arrival(Stream& stream, Entry& entry) {
  entry.delivered.add();
  coverage.delivered.add();
  require(&stream_of(entry) == &stream, "a message arrived on the wrong port");
  require(stream.latest == nullptr || stream.latest < &entry, "a message arrived out of order");
  require(!stream.read_to_end, "a message arrived after the end of its stream");
  stream.latest = &entry;
}

void Ledger::audit_entry(const Entry& entry, const std::string& name) {
  require(entry.destroyed.get() == 1, name + " was destroyed " + std::to_string(entry.destroyed.get()) + " times");
  require(entry.delivered.get() <= 1, name + " was delivered more than once");
  require(entry.answer != Entry::Answer::refused || entry.delivered.get() == 0, name + " was refused, yet delivered");
  if (entry.answer == Entry::Answer::refused) coverage.refused.add();
}

void Ledger::audit_stream(const Stream& stream, const std::string& name) {
  for (std::size_t number = 0; number < stream.sent; ++number) {
    const Entry& entry = stream.entries[number];
    const std::string message = "message " + std::to_string(number) + " of " + name;
    audit_entry(entry, message);
    if (entry.answer != Entry::Answer::accepted || entry.delivered.get() != 0) continue;
    coverage.destroyed_unread.add();
    require(stream.latest == nullptr || stream.latest < &entry, message + " was skipped");
    const bool has_ended = stream.is_shared ? has_read_shared_to_end : stream.read_to_end;
    require(!has_ended || stream.closed_by_receiver, message + " was accepted, but the stream ended first");
  }
}

std::vector<std::string> Ledger::audit() {
  for (std::size_t index = 0; index < streams_.size(); ++index) {
    audit_stream(streams_[index], "stream " + std::to_string(index));
  }
  for (std::size_t index = 0; index < std::min(call_count_.get(), calls_.size()); ++index) {
    audit_entry(calls_[index], "call " + std::to_string(index));
  }
  return violations_;
}

}  // namespace rondo::chaos
