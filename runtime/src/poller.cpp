#include "poller.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include <rondo/detail/platform.hpp>
#include <utility>

static_assert(UV_VERSION_HEX >= 0x01'2c'02, "rondo: libuv must be 1.44.2 or later");

namespace rondo::detail {
namespace {

template <class Handle>
uv_handle_t* as_handle(Handle& handle) noexcept {
  return reinterpret_cast<uv_handle_t*>(&handle);
}

[[noreturn]] void throw_cannot_start(int status) {
  std::rethrow_exception(make_uv_failure(status, "cannot start a loop, which needs a few free file descriptors"));
}

// libuv aborts when it closes a descriptor that has the number of a standard stream.
void fill_closed_standard_streams() {
  for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; ++stream) {
    if (fcntl(stream, F_GETFD) >= 0) continue;
    const int opened = open("/dev/null", O_RDWR);
    if (opened < 0) throw_cannot_start(-errno);
    if (opened > STDERR_FILENO) close(opened);  // another thread was quicker
  }
}

}  // namespace

Poller::Poller() {
  fill_closed_standard_streams();
  if (const int status = uv_loop_init(&loop_); status < 0) {
    // libuv 1.44 leaves its epoll descriptor open when a later step fails.
    if (uv_backend_fd(&loop_) > STDERR_FILENO) close(uv_backend_fd(&loop_));
    throw_cannot_start(status);
  }
  wake_.data = this;
  const auto on_ring = [](uv_async_t* wake) {
    auto& self = *static_cast<Poller*>(wake->data);
    self.was_rung_from_here_ = self.shares_senders_cpu();
  };
  if (const int status = uv_async_init(&loop_, &wake_, on_ring); status < 0) {
    uv_loop_close(&loop_);
    throw_cannot_start(status);
  }
  uv_timer_init(&loop_, &timeout_);
}

Poller::~Poller() {
  uv_close(as_handle(wake_), nullptr);
  uv_close(as_handle(timeout_), nullptr);
  if (timerfd_ >= 0) {
    uv_close(as_handle(timerfd_watch_), nullptr);
    close(timerfd_);
  }
  finish_requests();
  uv_loop_close(&loop_);
}

bool Poller::wake_at(std::int64_t time) noexcept {
  constexpr std::int64_t second = 1'000'000'000;
  if (timerfd_due_ <= time) return true;
  if (timerfd_ < 0 && !open_timerfd()) return false;
  const itimerspec once{.it_interval = {}, .it_value = {.tv_sec = time / second, .tv_nsec = time % second}};
  timerfd_settime(timerfd_, TFD_TIMER_ABSTIME, &once, nullptr);
  timerfd_due_ = time;
  return true;
}

bool Poller::open_timerfd() noexcept {
  const int opened = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC);
  if (opened < 0) return false;
  if (uv_poll_init(&loop_, &timerfd_watch_, opened) < 0) {
    close(opened);
    return false;
  }
  timerfd_ = opened;
  timerfd_watch_.data = this;
  uv_unref(as_handle(timerfd_watch_));
  uv_poll_start(&timerfd_watch_, UV_READABLE, [](uv_poll_t* watch, int /*status*/, int /*events*/) {
    auto& self = *static_cast<Poller*>(watch->data);
    std::uint64_t expirations = 0;
    if (read(self.timerfd_, &expirations, sizeof expirations) > 0) self.timerfd_due_ = never;
  });
  return true;
}

bool Poller::poll() noexcept {
  interrupted_ = false;
  uv_run(&loop_, UV_RUN_NOWAIT);
  return interrupted_;
}

bool Poller::wait(std::int64_t timeout) noexcept {
  constexpr std::int64_t millisecond = 1'000'000;
  if (timeout != never) {
    uv_update_time(&loop_);
    // libuv 1.44 runs a timer that is already due before it polls, and would then block with no timer left.
    const auto stop = [](uv_timer_t* timer) { uv_stop(timer->loop); };
    uv_timer_start(&timeout_, stop, static_cast<std::uint64_t>(((timeout - 1) / millisecond) + 1), 0);
  }
  interrupted_ = false;
  uv_run(&loop_, wait_outside_libuv() ? UV_RUN_NOWAIT : UV_RUN_ONCE);
  uv_timer_stop(&timeout_);
  return interrupted_;
}

void Poller::ring() noexcept {
  senders_cpu_.store(sched_getcpu());
  sender_is_inside_.store(true);
  uv_async_send(&wake_);
  sender_is_inside_.store(false);
}

bool Poller::shares_senders_cpu() const noexcept { return senders_cpu_.load() == sched_getcpu(); }

// A woken thread often takes its sender's core. libuv before 1.45 then spins for tens of microseconds, waiting for that
// sender to leave uv_async_send. So after such a wake-up the next wait is here, and lets the sender finish first.
bool Poller::wait_outside_libuv() noexcept {
  constexpr bool libuv_waits_for_senders = UV_VERSION_HEX < 0x01'2d'00;
  if (!libuv_waits_for_senders || !std::exchange(was_rung_from_here_, false)) return false;
  const int milliseconds = uv_backend_timeout(&loop_);
  if (milliseconds == 0) return false;  // libuv has work of its own, such as watchers to register
  pollfd events{.fd = uv_backend_fd(&loop_), .events = POLLIN, .revents = 0};
  if (::poll(&events, 1, milliseconds) < 0) return false;
  if (sender_is_inside_.load() && shares_senders_cpu()) sched_yield();
  return true;
}

bool Poller::finish_requests() noexcept {
  uv_unref(as_handle(wake_));
  const bool found = uv_loop_alive(&loop_) != 0;
  while (uv_loop_alive(&loop_) != 0) uv_run(&loop_, UV_RUN_DEFAULT);
  return found;
}

}  // namespace rondo::detail
