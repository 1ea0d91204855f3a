#include "stall_tracker.hpp"

#include <utility>

namespace rondo::detail {

std::optional<perf::Stall> StallTracker::consider(const Look& look, Duration limit, Duration interval) noexcept {
  const std::uint64_t steps = look.ticks + look.microtasks;
  const bool same_step = std::exchange(steps_, steps) == steps;
  if (look.asleep || !first_ || first_->progress != look.progress) {
    if (std::exchange(stage_, Stage::running) == Stage::stalled) ++unreported_;
    first_ = look;
    blocked_ = in_step_ = {};
    return std::nullopt;
  }
  blocked_ += look.watched;
  in_step_ = same_step ? in_step_ + look.watched : Duration();
  if (blocked_ < limit) return std::nullopt;

  perf::Stall stall = diagnose(look);
  const Stage reported =
      stall.kind == perf::Stall::Kind::long_callback ? Stage::reported_callback : Stage::reported_chain;
  if (stage_ >= reported) return std::nullopt;
  if (stage_ == Stage::running) {
    stage_ = Stage::stalled;
    ++stalls_;
  }
  if (last_report_ && look.time - *last_report_ < interval) return std::nullopt;
  last_report_ = look.time;
  stage_ = reported;
  stall.unreported = std::exchange(unreported_, 0);
  return stall;
}

perf::Stall StallTracker::diagnose(const Look& look) const noexcept {
  const std::uint64_t ticks = look.ticks - first_->ticks;
  const std::uint64_t microtasks = look.microtasks - first_->microtasks;
  perf::Stall stall;
  stall.blocked_for = blocked_;
  stall.chain_length = ticks + microtasks;
  // A chain is to blame only if no one step of it has taken most of the time.
  if (stall.chain_length > 1 && in_step_ < blocked_ / 2) {
    stall.kind = ticks >= microtasks ? perf::Stall::Kind::tick_chain : perf::Stall::Kind::microtask_chain;
  }
  return stall;
}

}  // namespace rondo::detail
