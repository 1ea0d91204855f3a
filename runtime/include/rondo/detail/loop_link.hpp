// The part of a loop that other threads may touch. It exists before the loop starts and after it has ended.
#pragma once

#include <rondo/detail/atomic.hpp>
#include <rondo/detail/mailbox.hpp>
#include <stop_token>

namespace rondo::detail {

inline constexpr int exit_code_failed = 1;

// A post to a loop or a port throws rather than queue more than this, unless the port's capacity is larger still.
inline constexpr std::size_t most_queued_messages = std::size_t{1} << 23U;

struct LoopLink : Mailbox {
  // Any thread: the loop ends after its current callback, with `code` unless it has one already.
  void terminate(int code = exit_code_failed) noexcept {
    imposed_code.store(code);
    ending.store(true);
    stop.request_stop();
    wake();
  }

  alignas(cache_line) Atomic<bool> ending{false};
  Atomic<int> imposed_code{0};
  std::stop_source stop;
};

}  // namespace rondo::detail
