// The sleep, wake and close protocol of a mailbox, in one word.
//
// Every step is a read-modify-write of that word, so all threads agree on one order of them, and:
//  - a sender's notify() comes either before the owner's try_sleep(), which then fails, or after it, and then sees
//    `sleeping`. No wake-up is lost, whatever the wake-up call itself reads.
//  - a sender touches the queue and the wake-up handle only between enter() and leave(), and a close waits for that.
//  - try_close() succeeds only when no sender is inside and no notice is unread, so all that was accepted has run.
#pragma once

#include <cstdint>
#include <rondo/detail/atomic.hpp>
#include <thread>

namespace rondo::detail {

class Gate {
 public:
  // Any thread.

  [[nodiscard]] bool enter() noexcept {
    // Looking first keeps a stream of refused senders from holding up close().
    if (is_closed()) return false;
    if ((word_.fetch_add(one_sender) & closed) == 0) return true;
    leave();
    return false;
  }
  // True for the one sender that has to wake the owner.
  [[nodiscard]] bool notify() noexcept { return (word_.fetch_or(notified) & (sleeping | notified)) == sleeping; }
  void leave() noexcept { word_.fetch_sub(one_sender); }
  [[nodiscard]] bool is_closed() const noexcept { return (word_.load() & closed) != 0; }

  // The owner's thread.

  [[nodiscard]] bool has_notice() const noexcept { return (word_.load() & notified) != 0; }
  // Comes before reading the queue, so that what is sent meanwhile leaves a new notice.
  void clear_notice() noexcept { word_.fetch_and(~notified); }

  [[nodiscard]] bool try_sleep() noexcept {
    if ((word_.fetch_or(sleeping) & notified) == 0) return true;
    end_sleep();
    return false;
  }
  void end_sleep() noexcept { word_.fetch_and(~sleeping); }

  [[nodiscard]] bool try_close() noexcept {
    std::uint32_t seen = 0;
    while (!word_.compare_exchange_strong(seen, closed)) {
      if ((seen & (notified | closed)) != 0) return (seen & notified) == 0;
      seen = 0;
      std::this_thread::yield();  // a sender is inside, about to leave or to notify
    }
    return true;
  }
  void close() noexcept {
    word_.fetch_or(closed);
    while (word_.load() >= one_sender) std::this_thread::yield();
  }

 private:
  static constexpr std::uint32_t notified = 1;
  static constexpr std::uint32_t sleeping = 2;
  static constexpr std::uint32_t closed = 4;
  static constexpr std::uint32_t one_sender = 8;

  Atomic<std::uint32_t> word_{0};
};

}  // namespace rondo::detail
