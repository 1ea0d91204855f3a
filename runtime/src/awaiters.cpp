#include <rondo/detail/awaiters.hpp>
#include <rondo/detail/failure_trail.hpp>

namespace rondo::detail {

Frame::Suspension::Suspension(Frame& owner, std::coroutine_handle<> self) noexcept
    : Microtask(current_context == nullptr ? &resume : &resume_in_context, {}),
      PendingProducer(&give_up),
      frame(owner),
      coroutine(self) {}

void Frame::start_suspending(std::coroutine_handle<> self) noexcept {
  if (std::exchange(stage_, Stage::has_suspended) == Stage::never_suspended) [[likely]] {
    current_loop->add_pending_producer(*std::construct_at(&suspension_, *this, self), birth_);
  } else {
    current_context = suspension_.resumers_context;
  }
}

void Frame::forget_suspension() noexcept {
  if (current_loop->shortcuts_left == &shortcuts_left_) current_loop->shortcuts_left = nullptr;
  if (stage_ == Stage::hides_resumers_context) current_context = suspension_.resumers_context;
  std::destroy_at(&suspension_);
}

Ref<LocalContext> Frame::begin_foreign_wait(std::coroutine_handle<> self, Site site) noexcept {
  note_suspension(self, site);
  suspension_.is_in_foreign_wait = true;
  return suspension_.context;
}

void Frame::end_foreign_wait() noexcept {
  if (stage_ == Stage::never_suspended || !std::exchange(suspension_.is_in_foreign_wait, false)) return;
  if (current_context == suspension_.context.get()) return;
  suspension_.resumers_context = std::exchange(current_context, suspension_.context.get());
  stage_ = Stage::hides_resumers_context;
}

void Frame::add_await_to_trail(const std::exception_ptr& failure) const noexcept {
  // A promise that was fulfilled, and so not waited for, has no failure.
  add_to_trail(failure, {.kind = TrailEntry::Kind::await, .site = suspension_.site});
}

void Frame::visit_suspended(Callback<bool(const Suspended&)> visit) {
  current_loop->pending_producers.visit_while([&](PendingProducer& producer) {
    if (producer.abandon != &give_up) return true;
    const auto& self = static_cast<Suspension&>(producer);
    const bool is_running = self.awaited == nullptr && !self.is_in_foreign_wait;
    return is_running || visit({.result = &self.frame.result_, .awaited = self.awaited, .site = self.site});
  });
}

// A discarded coroutine stays suspended until its turn among the pending producers.
void Frame::resume(Microtask& microtask, Disposition disposition) noexcept {
  auto& self = static_cast<Suspension&>(microtask);
  self.awaited = nullptr;
  if (disposition == Disposition::discard) return;
  LoopCore& loop = *current_loop;
  self.frame.shortcuts_left_ = loop.shortcuts_per_resume;
  loop.shortcuts_left = &self.frame.shortcuts_left_;
  self.coroutine.resume();
}

void Frame::resume_in_context(Microtask& microtask, Disposition disposition) noexcept {
  const Ref<LocalContext> context = static_cast<Suspension&>(microtask).context;  // the frame may go first
  const ContextScope scope(context);
  resume(microtask, disposition);
}

void Frame::give_up(PendingProducer& producer) noexcept {
  auto& self = static_cast<Suspension&>(producer);
  if (self.awaited != nullptr) self.awaited->unsubscribe(self);
  const Ref<LocalContext> context = self.context;
  const ContextScope scope(context);
  self.coroutine.destroy();
}

}  // namespace rondo::detail
