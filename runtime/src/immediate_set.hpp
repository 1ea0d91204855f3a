// A loop's immediates, and the check phase. A waiting immediate holds one reference for the loop.
#pragma once

#include <cstddef>
#include <rondo/detail/scheduled.hpp>
#include <utility>

namespace rondo::detail {

class ImmediateSet {
 public:
  [[nodiscard]] bool holds_loop() const noexcept { return holding_ != 0; }

  void start(Scheduled& immediate) noexcept {
    immediate.retain();
    immediate.stage = Scheduled::Stage::waiting;
    ++holding_;
    waiting_.push_back(immediate);
  }

  void cancel(Scheduled& immediate) noexcept {
    if (immediate.stage == Scheduled::Stage::waiting) take(immediate)->destroy_callback();
  }

  void set_ref(Scheduled& immediate, bool has_ref) noexcept {
    if (immediate.stage != Scheduled::Stage::waiting || std::exchange(immediate.has_ref, has_ref) == has_ref) return;
    has_ref ? ++holding_ : --holding_;
  }

  // Runs those that are waiting now. What they set waits for the next turn.
  void run(LoopCore& loop) noexcept {
    due_.splice(waiting_);
    while (!due_.empty() && !loop.is_ending()) {
      Scheduled& next = due_.front();
      loop.dispatch(next.site, [&] {
        const Ref<Scheduled> immediate = take(next);
        try {
          immediate->call();
        } catch (...) {
          loop.report_uncaught(std::current_exception());
        }
        if (immediate->shared()) immediate->destroy_callback();
      });
    }
  }

  [[nodiscard]] std::size_t holding() const noexcept { return holding_; }
  void inspect(Callback<bool(Scheduled&)> visit) {
    if (due_.visit_while(visit)) waiting_.visit_while(visit);
  }

  // False if there was nothing to cancel.
  bool cancel_all() noexcept {
    due_.splice(waiting_);
    const bool found = !due_.empty();
    while (!due_.empty()) cancel(due_.front());
    return found;
  }

 private:
  Ref<Scheduled> take(Scheduled& immediate) noexcept {
    immediate.unlink();
    immediate.stage = Scheduled::Stage::cancelled;
    if (std::exchange(immediate.has_ref, false)) --holding_;
    return Ref<Scheduled>::adopt(&immediate);
  }

  List<Scheduled> waiting_;
  List<Scheduled> due_;
  Gauge<std::size_t> holding_;  // immediates that are waiting and ref'd
};

}  // namespace rondo::detail
