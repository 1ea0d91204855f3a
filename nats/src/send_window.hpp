// Limits the bytes that the server has not confirmed to about what the link carries in a given time.
//
// Without it a burst would fill the buffers of the kernel and of every proxy. Pings and heartbeats would wait behind
// all of that, and requests could no longer be withdrawn at their deadline.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <utility>

namespace rondo::nats::detail {

class SendWindow {
 public:
  static constexpr std::uint64_t smallest = 64 << 10;
  static constexpr std::uint64_t largest = 8 << 20;

  explicit SendWindow(std::chrono::duration<double> target) noexcept : target_(target) {}

  // A message of any size may follow while there is room.
  [[nodiscard]] bool has_room() const noexcept { return sent_ - confirmed_ < size_; }
  void add(std::uint64_t bytes) noexcept {
    sent_ += bytes;
    was_full_ |= !has_room();
  }

  // The place for a ping, whose pong goes to confirm().
  [[nodiscard]] bool needs_ping() const noexcept { return sent_ - pinged_ >= size_ / 2; }
  std::uint64_t ping() noexcept { return pinged_ = sent_; }

  void confirm(std::uint64_t place, std::chrono::duration<double> round_trip) noexcept {
    const std::uint64_t bytes = place - std::exchange(confirmed_, place);
    if (bytes < size_ / 4) return;  // too few to show the link's rate
    // Only a window that was filled has been tested, and may grow.
    const auto most = static_cast<double>(std::exchange(was_full_, false) ? std::min(2 * size_, largest) : size_);
    const double fitting = static_cast<double>(bytes) * (target_ / round_trip);
    size_ = static_cast<std::uint64_t>(std::clamp(fitting, double{smallest}, most));
  }

 private:
  std::chrono::duration<double> target_;
  std::uint64_t size_ = smallest;
  std::uint64_t sent_ = 0;
  std::uint64_t pinged_ = 0;
  std::uint64_t confirmed_ = 0;
  bool was_full_ = false;
};

}  // namespace rondo::nats::detail
