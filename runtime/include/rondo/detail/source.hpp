// A resource that other threads feed through a queue of its own: a port, a pool's jobs, a pool's results.
//
// While it is active the loop looks at it in every poll phase, and senders pay for no notices. When it has been
// quiet for a while, or the loop is about to sleep, it is parked: it arms its doorbells and costs nothing until one
// of them rings.
#pragma once

#include <cstdint>
#include <rondo/detail/doorbell.hpp>
#include <rondo/detail/resource.hpp>

namespace rondo::detail {

class SourceSet;

class Source : public Resource, public Link<Source> {
 public:
  // Has the loop look at it from the next poll phase on. Harmless when it is active, or not open.
  void activate() noexcept {
    if (!Link<Source>::linked()) join_active();
  }

 protected:
  explicit Source(Nature nature) noexcept;
  ~Source() override;

  // Whether deliver() has anything to do.
  [[nodiscard]] virtual bool is_ready() noexcept = 0;
  // Runs callbacks through loop.dispatch(), for as long as loop.slice allows and the loop is not ending.
  virtual void deliver(LoopCore& loop) noexcept = 0;
  // Leaves `sleeper` wherever something could make it ready. The loop then asks is_ready() once more.
  virtual void arm(Sleeper& sleeper) noexcept = 0;
  // Whether a loop with nothing else to do should stay for one more deliver().
  [[nodiscard]] virtual bool owes_callback() noexcept { return false; }

  // From deliver(), for work that costs its sender a stall each time this loop looks. See poll_phase.cpp.
  static void let_work_gather(std::size_t just_delivered) noexcept;

  // Whether more than this source keeps the loop alive, so that other callbacks are to be expected.
  [[nodiscard]] static bool loop_has_other_work() noexcept;

  struct Waits {
    std::size_t count = 0;
    bool for_a_loop = false;
  };
  // What keeps the loop alive besides this source and `ignored`: timers, I/O, calls and so on. It stops at `most`.
  [[nodiscard]] Waits other_waits(const Resource* ignored, std::size_t most) const noexcept;

  void on_finish() noexcept override;

 private:
  friend class SourceSet;
  class Waker;

  void join_active() noexcept;
  // False if it stays active: it became ready meanwhile, or there is no memory for its waker.
  bool park() noexcept;

  Ref<Waker> waker_;
  std::uint32_t quiet_polls_ = 0;
};

}  // namespace rondo::detail
