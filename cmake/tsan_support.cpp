// What ThreadSanitizer cannot see in Rondo's dependencies. Compiled into each program of a build that uses it.
//
// Nothing is suppressed. For libuv and libstdc++, which are not instrumented, the functions below
// stand in front of the real ones and tell it what happens, so a true race on a descriptor or exception is still found.
#include <dlfcn.h>
#include <sanitizer/tsan_interface.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdarg>
#include <exception>
#include <tuple>

namespace {

template <class Function>
Function* real(const char* name) noexcept {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

// Relaxed: it must order nothing in the sanitizer's eyes, or it would hide races between any two threads that throw.
std::atomic<bool> is_releasing{false};
thread_local int release_depth = 0;  // an exception may own another

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name): others' names
extern "C" {

// libuv closes descriptors with a raw system call, so a number that is used again would look shared.
long syscall(long number, ...) noexcept {
  static auto* const next = real<long(long, ...)>("syscall");
  std::array<long, 6> arguments{};
  va_list list;
  va_start(list, number);
  for (long& argument : arguments) argument = va_arg(list, long);
  va_end(list);
  if (number == SYS_close) return close(static_cast<int>(arguments[0]));
  return std::apply([&](auto... each) { return next(number, each...); }, arguments);
}

// exception_ptr::_M_release. Its count goes down with acquire and release, and the lock makes that one step with the
// telling.
void _ZNSt15__exception_ptr13exception_ptr10_M_releaseEv(void** exception) noexcept {
  static auto* const next = real<void(void**)>(__func__);
  if (release_depth++ == 0) {
    while (is_releasing.exchange(true, std::memory_order_relaxed)) sched_yield();
  }
  if (*exception != nullptr) {
    __tsan_acquire(*exception);
    __tsan_release(*exception);
  }
  next(exception);
  if (--release_depth == 0) is_releasing.store(false, std::memory_order_relaxed);
}

// The end of a handler lowers the same count.
void __cxa_end_catch() {
  static auto* const next = real<void()>(__func__);
  const std::exception_ptr released_in_sight = std::current_exception();
  next();
}
}
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
