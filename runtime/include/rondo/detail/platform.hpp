// What a module that does I/O needs from the loop. It includes uv.h itself.
#pragma once

#include <exception>
#include <rondo/detail/callback.hpp>
#include <rondo/detail/loop_core.hpp>
#include <utility>

struct uv_loop_s;  // NOLINT(readability-identifier-naming): libuv's name

namespace rondo::detail {

// The calling thread's libuv loop. Leave its handles ref'd: a Resource decides what keeps the loop alive.
uv_loop_s& uv_loop_of_this_thread();

// To be called after starting or writing I/O, so that the next turn asks the kernel.
void note_io() noexcept;

// Makes the poll that is under way return without blocking, and gives the loop.
LoopCore& interrupt_poll() noexcept;

// The body of a libuv callback goes through here, as one callback of the poll phase. It does not run once the loop
// is ending, so release what the request holds outside it.
template <class F>
void dispatch_io(Site site, F&& callback) noexcept {
  interrupt_poll().dispatch(site, std::forward<F>(callback));
}

// Each of these two phases has room for dozens of tasks. If there is no memory for more, the loop fails.
// Runs `task` in the next pending phase: for an I/O error that is known at the call.
void defer_to_pending_phase(Task task, Site site) noexcept;
// Runs `task` in the close phase, in the order of these calls.
void defer_to_close_phase(Task task, Site site) noexcept;

// An Error for one of libuv's negative status codes.
std::exception_ptr make_uv_failure(int status, LazyText what) noexcept;

}  // namespace rondo::detail
