// Gives messages back to libnats a few dozen at a time, because destroying one wakes its collector thread.
#pragma once

#include <nats/nats.h>

#include <array>
#include <cstddef>
#include <span>
#include <utility>

namespace rondo::nats::detail {

class SpentMessages {
 public:
  void add(natsMsg* message) noexcept {
    messages_[count_++] = message;
    bytes_ += natsMsg_GetDataLength(message);
    if (count_ == messages_.size() || bytes_ >= most_bytes) destroy_all();
  }

  // Must follow the last add().
  void destroy_all() noexcept {
    for (natsMsg* message : std::span(messages_).first(std::exchange(count_, 0))) natsMsg_Destroy(message);
    bytes_ = 0;
  }

 private:
  static constexpr std::size_t most_bytes = 16 << 10;  // an idle subscription may hold this much

  std::array<natsMsg*, 64> messages_{};
  std::size_t count_ = 0;
  std::size_t bytes_ = 0;
};

}  // namespace rondo::nats::detail
