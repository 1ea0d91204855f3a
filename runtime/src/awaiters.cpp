#include <rondo/detail/awaiters.hpp>

namespace rondo::detail {

Frame::Suspension::Suspension(Frame& owner, std::coroutine_handle<> self) noexcept
    : Microtask(&resume, {}), PendingProducer(&give_up), frame(owner), coroutine(self) {}

void Frame::start_suspending(std::coroutine_handle<> self) noexcept {
  has_suspended_ = true;
  current_loop->add_pending_producer(*std::construct_at(&suspension_, *this, self), birth_);
}

void Frame::forget_suspension() noexcept {
  if (current_loop->shortcuts_left == &shortcuts_left_) current_loop->shortcuts_left = nullptr;
  std::destroy_at(&suspension_);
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

void Frame::give_up(PendingProducer& producer) noexcept {
  auto& self = static_cast<Suspension&>(producer);
  if (self.awaited != nullptr) self.awaited->unsubscribe(self);
  self.coroutine.destroy();
}

}  // namespace rondo::detail
