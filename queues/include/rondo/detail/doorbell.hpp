// How a thread that publishes work tells a reader that has stopped looking for it.
//
//   publisher: store the work,  fence, load the bell
//   reader:    store the bell,  fence, load the work
//
// With both fences at least one of them sees the other's store. A fence per message is most of a message's cost, so
// a publisher that has gone a long while without finding the bell armed stops fencing, and the reader pays instead,
// with a process-wide fence, on the rare occasion that it stops looking.
#pragma once

#include <cstdint>
#include <rondo/detail/atomic.hpp>
#include <rondo/detail/ref.hpp>

namespace rondo::detail {

// The publisher's fence. One thread at a time publishes.
class AdaptiveFence {
 public:
  // Publisher: between storing the work and loading the bell.
  void separate() noexcept {
    if (fences_left_ == 0) [[likely]] {
      compiler_fence();
      return;
    }
    if (--fences_left_ == 0) try_skipping();
    full_fence();
  }

  // Publisher: the reader had stopped looking, so it is likely to do so again.
  void cool_down() noexcept {
    if (fences_left_ == 0) skipping_.store(false);
    fences_left_ = fences_before_skipping;
  }

  // Reader: after its own full fence. If true, it must also call process_fence().
  [[nodiscard]] bool is_skipping() const noexcept { return skipping_.load(); }

 private:
  // About as many fences as one process fence costs, a few times over.
  static constexpr std::uint16_t fences_before_skipping = 2048;

  void try_skipping() noexcept {
    if (process_fence_allowed()) {
      skipping_.store(true);
    } else {
      fences_left_ = fences_before_skipping;
    }
  }

  std::uint16_t fences_left_ = fences_before_skipping;
  Atomic<bool> skipping_{false};
};

// A reader that can be woken from any thread.
class Sleeper : public SharedCounted {
 public:
  virtual void wake() noexcept = 0;
};

// Holds the reader while it is not looking. Whoever takes it out wakes it, so it is woken once.
class SleeperSlot {
 public:
  ~SleeperSlot() { take(); }

  // False if the slot was still occupied.
  bool put(Sleeper& sleeper) noexcept {
    sleeper.retain();
    return !Ref<Sleeper>::adopt(sleeper_.exchange(&sleeper));
  }
  Ref<Sleeper> take() noexcept { return Ref<Sleeper>::adopt(sleeper_.exchange(nullptr)); }
  // Relaxed: ordered by the fences described above.
  [[nodiscard]] bool occupied() const noexcept { return sleeper_.load(std::memory_order_relaxed) != nullptr; }

 private:
  Atomic<Sleeper*> sleeper_{nullptr};
};

// One publisher, one reader.
class Doorbell {
 public:
  // Publisher: after storing the work.
  void ring() noexcept {
    fence_.separate();
    if (slot_.occupied()) [[unlikely]] {
      wake_reader();
    }
  }

  // Reader: afterwards it must look for work once more.
  void arm(Sleeper& sleeper) noexcept {
    if (slot_.put(sleeper)) fence_against_publisher();  // otherwise it was armed all along, and those fences hold
  }
  // Reader: between a store that the publisher looks for after ring(), and its own look for work.
  void fence_against_publisher() noexcept {
    full_fence();
    if (fence_.is_skipping()) process_fence();
  }
  void disarm() noexcept { slot_.take(); }

 private:
  [[gnu::noinline]] void wake_reader() noexcept {
    fence_.cool_down();
    if (const Ref<Sleeper> sleeper = slot_.take()) sleeper->wake();
  }

  SleeperSlot slot_;
  AdaptiveFence fence_;
};

}  // namespace rondo::detail
