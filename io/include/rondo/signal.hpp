// Waiting for a signal to the process, on any loop.
#pragma once

#include <csignal>
#include <rondo/promise.hpp>
#include <stop_token>

namespace rondo {

// Resolves when the signal comes, as does every other wait for it on every loop, and keeps the loop alive until then.
//
// The loop goes on catching the signal afterwards, so one that comes between two waits resolves the second. The handler
// that was there before is put back when the loop ends, or at the end of a turn in which its last wait was cancelled.
// It rejects with invalid_argument for a signal that cannot be caught, or that reports a fault, such as SIGSEGV.
Promise<void> wait_signal(int number, const std::stop_token& token = {}, detail::Site site = detail::Site::current());

}  // namespace rondo
