#include "readiness.hpp"

#include <rondo/detail/platform.hpp>

#include "../uv_handle.hpp"

namespace rondo::fs::impl {

void Readiness::await(WouldBlock blocked, detail::Task on_ready, detail::Site site) {
  constexpr std::uint64_t moment_in_ms = 5;
  if (blocked.until == WouldBlock::Until::a_moment_later) {
    uv_timer_init(&detail::uv_loop_of_this_thread(), &timer_);
    timer_.data = this;
    uv_timer_start(
        &timer_, [](uv_timer_t* timer) { static_cast<Readiness*>(timer->data)->on_ready(0); }, moment_in_ms, 0);
    detail::note_io();
  } else {
    attach_borrowed(*this, blocked.descriptor);
    watch(blocked.until == WouldBlock::Until::readable ? readable : writable);
  }
  on_ready_ = std::move(on_ready);
  open(site);
}

// An error counts as ready: the next read or write names it.
void Readiness::on_ready(int /*events*/) noexcept {
  detail::Task on_ready = std::move(on_ready_);
  finish();
  detail::interrupt_poll();
  on_ready();
}

void Readiness::on_finish() noexcept {
  is_attached() ? void(detach()) : detail::close_uv_handle(timer_, detail::Ref(*this));
}

}  // namespace rondo::fs::impl
