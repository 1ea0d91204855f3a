// Stands in for ConcurrentQueue, with no more than Mailbox may rely on: a lane for each sending thread, published by
// a release store and read with an acquire load. Thread 0 reads, and threads 1 and 2 send.
#pragma once

#include <array>
#include <cstddef>
#include <utility>

#include "parts.hpp"

namespace moodycamel {

inline bool has_memory = true;

struct ConcurrentQueueDefaultTraits {};

struct ConsumerToken {
  explicit ConsumerToken(auto& /*queue*/) {}
};

struct ProducerToken {
  explicit ProducerToken(auto& /*queue*/) {}
  [[nodiscard]] bool valid() const { return true; }
};

template <class T, class Traits>
class ConcurrentQueue {
 public:
  explicit ConcurrentQueue(std::size_t /*capacity*/) {}

  bool enqueue(const ProducerToken& /*token*/, T&& element) {
    if (!has_memory) return false;
    Lane& lane = lanes_.at(rondo::model::this_thread() - 1);
    lane.elements.at(lane.written) = std::move(element);
    lane.published.store(++lane.written, std::memory_order_release);
    return true;
  }

  std::size_t try_dequeue_bulk(ConsumerToken& /*token*/, auto output, std::size_t most) {
    std::size_t count = 0;
    for (Lane& lane : lanes_) {
      if (count == most) break;
      const std::size_t end = lane.published.load(std::memory_order_acquire);
      while (lane.read < end && count < most) output[count++] = std::move(lane.elements[lane.read++]);
    }
    return count;
  }

  [[nodiscard]] std::size_t size_approx() const {
    std::size_t count = 0;
    for (const Lane& lane : lanes_) count += lane.written - lane.read;
    return count;
  }

 private:
  struct Lane {
    std::array<T, 4> elements;
    std::size_t written = 0;
    std::size_t read = 0;
    rondo::model::Atomic<std::size_t> published{0};
  };

  std::array<Lane, 2> lanes_;
};

}  // namespace moodycamel
