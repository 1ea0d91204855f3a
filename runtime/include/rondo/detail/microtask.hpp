// The microtask queue. A microtask is a node inside whatever queued it, so settling a promise never allocates.
#pragma once

#include <cstdint>
#include <rondo/detail/pinned.hpp>
#include <source_location>
#include <string>

namespace rondo::detail {

// Where the user's code scheduled something.
using Site = std::source_location;

// As "file:line".
inline std::string to_string(Site site) { return std::string(site.file_name()) + ":" + std::to_string(site.line()); }

// False for an unknown place, and for one inside Rondo.
bool is_in_users_code(Site site) noexcept;

// An object and the line that uses it. No default argument can follow a pack, so the conversion to this takes the line.
template <class T>
struct UsedAt {
  UsedAt(const T& used, Site where = Site::current()) noexcept : object(used), site(where) {}
  const T& object;
  Site site;
};

enum class Disposition : std::uint8_t { run, discard };

// A microtask is on one list at a time: a pending promise's, or the loop's.
struct Microtask {
  // Called once each time the microtask leaves the loop's queue. It may destroy the microtask.
  using Action = void (*)(Microtask&, Disposition) noexcept;

  Microtask() {}  // NOLINT(modernize-use-equals-default): the fields are set when the microtask is queued
  Microtask(Action microtask_action, Site microtask_site) : action(microtask_action), site(microtask_site) {}

  Action action;
  Microtask* next;
  Microtask* previous;  // only on a promise's list, where the first microtask's is the last
  Site site;
};

class MicrotaskQueue : Pinned {
 public:
  [[nodiscard]] bool empty() const noexcept { return first_ == nullptr; }

  [[nodiscard]] const Microtask* first() const noexcept { return first_; }

  void push(Microtask& microtask) noexcept {
    microtask.next = nullptr;
    append(microtask, microtask);
  }

  // `last` has no next microtask.
  void append(Microtask& first, Microtask& last) noexcept {
    *end_ = &first;
    end_ = &last.next;
  }

  Microtask& pop() noexcept {
    Microtask& microtask = *first_;
    first_ = microtask.next;
    if (first_ == nullptr) end_ = &first_;
    return microtask;
  }

 private:
  Microtask* first_ = nullptr;
  Microtask** end_ = &first_;
};

}  // namespace rondo::detail
