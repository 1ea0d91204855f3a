// The state behind a Promise. Only its loop's thread touches it.
//
// Invariants:
//  - Producers can settle it; consumers can read it. It is freed when there are neither.
//  - It never stays pending without a producer: the last one to leave rejects it with broken_promise. So every
//    waiting microtask is queued in the end, and no state is pending after its loop has ended.
//  - The value is moved out only for the last consumer. If it cannot be copied, the first one gets it and the state
//    turns into a rejection.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <rondo/detail/allocator.hpp>
#include <rondo/detail/linkage.hpp>
#include <rondo/detail/loop_core.hpp>
#include <rondo/detail/ref.hpp>
#include <rondo/detail/type_parts.hpp>
#include <rondo/result.hpp>
#include <type_traits>
#include <utility>

namespace rondo::detail {

class PromiseCore : Pinned {
 public:
  [[nodiscard]] LoopId owner() const noexcept { return owner_; }
  [[nodiscard]] bool is_pending() const noexcept { return status_ == Status::pending; }
  [[nodiscard]] bool is_fulfilled() const noexcept { return status_ == Status::fulfilled; }
  [[nodiscard]] bool is_rejected() const noexcept { return status_ == Status::rejected; }
  [[nodiscard]] bool is_handled() const noexcept {
    return handling_ == Handling::handled || (handling_ == Handling::unless_held && !has_consumers());
  }
  [[nodiscard]] const std::exception_ptr& error() const noexcept { return error_; }

  void mark_handled() noexcept { handling_ = Handling::handled; }

  // Queues `microtask` once the promise is settled. The microtask deals with a rejection.
  void subscribe(Microtask& microtask) noexcept {
    mark_handled();
    notify_when_settled(microtask);
  }

  void notify_when_settled(Microtask& microtask) noexcept {
    if (!is_pending()) {
      current_loop->microtasks.push(microtask);
      return;
    }
    microtask.next = nullptr;
    if (waiting_ == nullptr) {
      waiting_ = microtask.previous = &microtask;
    } else {
      microtask.previous = std::exchange(waiting_->previous, &microtask);
      microtask.previous->next = &microtask;
    }
  }

  // Only while pending: after that the microtask is in the loop's queue.
  void unsubscribe(Microtask& microtask) noexcept;

  // Requires is_pending().
  void reject(std::exception_ptr error) noexcept;
  void reject_as_broken() noexcept;

  // Drops a producer's reference to a rejected promise, whatever its type.
  void release_rejection() noexcept;

 protected:
  friend class RejectionQueue;

  enum class Status : std::uint8_t { pending, fulfilled, rejected };
  enum class Handling : std::uint8_t { none, handled, unless_held };

  static constexpr std::uint64_t one_consumer = 1;
  static constexpr std::uint64_t one_producer = std::uint64_t{1} << 32U;

  // Starts with one producer and one consumer. The block is `block_size` bytes from allocate_block().
  explicit PromiseCore(std::size_t block_size) noexcept
      : block_size_(static_cast<std::uint16_t>(std::min(block_size, SizeClass::limit + 1))) {}
  ~PromiseCore() {}  // NOLINT(modernize-use-equals-default): free() destroys the error

  [[nodiscard]] bool has_consumers() const noexcept { return static_cast<std::uint32_t>(references_) != 0; }

  void wake_waiting() noexcept {
    if (waiting_ == nullptr) return;
    Microtask& first = *std::exchange(waiting_, nullptr);
    current_loop->microtasks.append(first, *first.previous);
  }

  void turn_into_taken() noexcept;
  void free_rejected() noexcept;

  std::uint64_t references_ = one_producer + one_consumer;
  union {
    Microtask* waiting_ = nullptr;  // while pending
    PromiseCore* next_rejection_;   // while in the loop's queue
  };
  LoopId owner_ = current_loop_id;
  Status status_ = Status::pending;
  Handling handling_ = Handling::none;
  std::uint16_t block_size_;  // all sizes above the free lists' limit are freed alike
  union {
    std::exception_ptr error_;  // while rejected
  };
};

template <class T>
class State : public PromiseCore {
 public:
  using Value = Stored<T>;

  // `Node` is State or starts with it. What it adds must need no destructor by the time the state is freed.
  template <class Node = State, class... Args>
  RONDO_ALWAYS_INLINE static Node* create(Args&&... args) {
    constexpr bool over_aligned = alignof(Node) > block_alignment;
    constexpr std::size_t size = over_aligned ? SizeClass::limit + 1 : sizeof(Node);  // keeps it off the free lists
    void* block = over_aligned ? allocate(sizeof(Node), alignof(Node)) : allocate_block(size);
    try {
      return ::new (block) Node(size, std::forward<Args>(args)...);
    } catch (...) {
      free_block(block, size);
      throw;
    }
  }

  explicit State(std::size_t block_size) noexcept : PromiseCore(block_size) {}
  ~State() {}  // NOLINT(modernize-use-equals-default): free() destroys the value

  // Requires is_pending(), and leaves it so if the value's constructor throws.
  template <class... Args>
  void fulfil(Args&&... args) {
    std::construct_at(std::addressof(value_), std::forward<Args>(args)...);
    status_ = Status::fulfilled;
    wake_waiting();
  }

  // For a consumer, and only if is_fulfilled().
  Value take() {
    if constexpr (std::is_trivially_copy_constructible_v<Value>) {
      return value_;
    } else {
      if (static_cast<std::uint32_t>(references_) == one_consumer) return std::move(value_);
      if constexpr (Copyable<Value>) {
        return value_;
      } else {
        Value taken = std::move(value_);
        std::destroy_at(std::addressof(value_));
        turn_into_taken();
        return taken;
      }
    }
  }

  Result<T> take_result() { return is_fulfilled() ? Result<T>::success(take()) : Result<T>::failure(error()); }

  // Settles this state as `source` was settled.
  void settle_as(State& source) noexcept {
    if (source.is_rejected()) return reject(source.error());
    try {
      fulfil(source.take());
    } catch (...) {
      reject(std::current_exception());
    }
  }

  // A consumer's reference.
  void retain() noexcept { references_ += one_consumer; }
  RONDO_ALWAYS_INLINE void release() noexcept { drop(one_consumer); }

  void retain_producer() noexcept { references_ += one_producer; }
  RONDO_ALWAYS_INLINE void release_producer() noexcept {
    if (is_pending() && has_one_producer()) [[unlikely]] {
      reject_as_broken();
    }
    drop(one_producer);
  }
  [[nodiscard]] bool has_one_producer() const noexcept { return references_ / one_producer == 1; }

 private:
  RONDO_ALWAYS_INLINE void drop(std::uint64_t reference) noexcept {
    references_ -= reference;
    if (references_ == 0) free();
  }

  RONDO_ALWAYS_INLINE void free() noexcept {
    if (!is_fulfilled()) [[unlikely]] {
      return free_rejected();
    }
    std::destroy_at(std::addressof(value_));
    if (block_size_ == sizeof(State)) [[likely]] {
      free_block(this, sizeof(State));  // a constant size picks its list at compile time
    } else {
      free_any_block(this, block_size_);
    }
  }

  union {
    Value value_;  // while fulfilled
  };
};

template <class T>
using Consumer = Ref<State<T>>;

// Owns one producer's reference.
template <class T>
class Producer {
 public:
  Producer() = default;
  explicit Producer(State<T>& state) noexcept : state_(&state) { state.retain_producer(); }
  Producer(Producer&& other) noexcept : state_(std::exchange(other.state_, nullptr)) {}
  Producer& operator=(Producer other) noexcept {
    std::swap(state_, other.state_);
    return *this;
  }
  RONDO_ALWAYS_INLINE ~Producer() {
    if (state_ != nullptr) state_->release_producer();
  }

  // Takes over the reference that a new state starts with.
  static Producer adopt(State<T>* state) noexcept {
    Producer producer;
    producer.state_ = state;
    return producer;
  }

  State<T>* operator->() const noexcept { return state_; }
  State<T>& operator*() const noexcept { return *state_; }
  explicit operator bool() const noexcept { return state_ != nullptr; }

 private:
  State<T>* state_ = nullptr;
};

}  // namespace rondo::detail
