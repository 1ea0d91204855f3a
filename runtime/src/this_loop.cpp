// The free functions that act on the calling thread's loop.
#include <algorithm>
#include <rondo/detail/platform.hpp>
#include <rondo/loop.hpp>

#include "loop.hpp"

namespace rondo {

using detail::Loop;

std::uint64_t iteration() { return Loop::require("iteration").turns; }

Phase phase() { return Loop::require("phase").phase; }

time_point now() noexcept {
  const std::int64_t time = detail::current_loop != nullptr ? Loop::current().clock.now() : detail::real_now();
  return time_point(std::chrono::nanoseconds(time));
}

void exit_loop(int code) {
  Loop& loop = Loop::require("exit_loop");
  if (!loop.is_ending()) loop.exit(code);
}

std::stop_token this_stop_token() { return Loop::require("this_stop_token").link->stop.get_token(); }

namespace detail {

Counted* find_loop_local(const char& key) {
  const auto& locals = Loop::require("loop_local").locals;
  const auto found = std::ranges::find(locals, &key, [](const auto& local) { return local.first; });
  return found != locals.end() ? found->second.get() : nullptr;
}

void add_loop_local(const char& key, Ref<Counted> slot) { Loop::current().locals.emplace_back(&key, std::move(slot)); }

void throw_no_loop_local() {
  throw Error(std::errc::invalid_argument,
              "loop_local: this loop has no object of that type, and the type has no default constructor; "
              "a pool's init function must return exactly the type that its microtasks ask for");
}

void fail_loop(std::exception_ptr failure) noexcept { Loop::current().fail(std::move(failure), "failure"); }

void end_loop_after_mail() noexcept { Loop::current().end_after_mail(); }

uv_loop_s& uv_loop_of_this_thread() { return Loop::require("I/O").poller.uv(); }

void note_io() noexcept { Loop::current().note_io(); }

LoopCore& interrupt_poll() noexcept {
  Loop& loop = Loop::current();
  loop.poller.interrupt();
  loop.stop_waiting();
  return loop;
}

static void defer(Ring<SitedTask>& deferred, Task task, Site site) noexcept {
  try {
    deferred.emplace_back(std::move(task), site);
  } catch (const std::bad_alloc&) {
    fail_loop(std::current_exception());
  }
}

void defer_to_pending_phase(Task task, Site site) noexcept {
  defer(Loop::current().pending_callbacks, std::move(task), site);
}

void defer_to_close_phase(Task task, Site site) noexcept {
  defer(Loop::current().close_callbacks, std::move(task), site);
}

}  // namespace detail
}  // namespace rondo
