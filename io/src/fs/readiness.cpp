#include "readiness.hpp"

#include <rondo/detail/platform.hpp>

#include "../uv_handle.hpp"

namespace rondo::fs::impl {

int Readiness::watch(WouldBlock blocked, detail::Task on_ready, detail::Site site) {
  constexpr std::uint64_t moment_in_ms = 5;
  uv_loop_t& loop = detail::uv_loop_of_this_thread();
  if (blocked.until == WouldBlock::Until::a_moment_later) {
    uv_timer_init(&loop, &handle_.timer);
    uv_timer_start(&handle_.timer, [](uv_timer_t* timer) { wake(timer->data); }, moment_in_ms, 0);
  } else {
    if (const int status = uv_poll_init(&loop, &handle_.poll, blocked.descriptor); status < 0) return status;
    const int event = blocked.until == WouldBlock::Until::readable ? UV_READABLE : UV_WRITABLE;
    // An error counts as ready: the next read or write names it better than libuv does.
    uv_poll_start(&handle_.poll, event, [](uv_poll_t* poll, int, int) { wake(poll->data); });
  }
  handle_.any.data = this;
  on_ready_ = std::move(on_ready);
  open(site);
  detail::note_io();
  return 0;
}

void Readiness::wake(void* self) noexcept {
  auto& readiness = *static_cast<Readiness*>(self);
  detail::Task on_ready = std::move(readiness.on_ready_);
  readiness.finish();
  detail::interrupt_poll();
  on_ready();
}

void Readiness::on_finish() noexcept { detail::close_uv_handle(handle_.any, detail::Ref(*this)); }

}  // namespace rondo::fs::impl
