// Catching signals on a loop.
//
//  - A loop has one watch for each signal, from its first wait until the loop ends or its last wait is cancelled.
//  - A signal that comes while the watch has no wait is remembered, once, for the next.
//  - The process's own handler is put back when the last watch of any loop has gone.
#include <pthread.h>
#include <uv.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <map>
#include <mutex>
#include <rondo/detail/platform.hpp>
#include <rondo/detail/resource.hpp>
#include <rondo/detail/wait_queue.hpp>
#include <rondo/loop.hpp>
#include <rondo/signal.hpp>
#include <string>
#include <thread>

#include "uv_handle.hpp"

namespace rondo {
namespace detail {
namespace {

// A loop's handle, for the signal handler to ring.
struct SignalBell {
  uv_async_t handle{};
  SignalBell* next = nullptr;
};

// The process's handlers. libuv's own would set the default action for a moment when the last watch goes, and a signal
// in that moment would kill a process that has a handler.
class SignalTable {
 public:
  // False if the signal cannot be caught.
  static bool add(int number, SignalBell& bell) noexcept {
    static const int registered [[maybe_unused]] = pthread_atfork(nullptr, nullptr, &restore_in_child);
    const Lock lock;
    Row& row = rows[number];
    if (row.bells == nullptr) {
      struct sigaction action{};
      action.sa_handler = &on_signal;
      action.sa_flags = SA_RESTART;
      if (sigaction(number, &action, &row.hosts_action) != 0) return false;
    }
    bell.next = std::exchange(row.bells, &bell);
    return true;
  }

  static void remove(int number, const SignalBell& bell) noexcept {
    const Lock lock;
    Row& row = rows[number];
    for (SignalBell** link = &row.bells; *link != nullptr; link = &(*link)->next) {
      if (*link != &bell) continue;
      *link = bell.next;
      if (row.bells == nullptr) sigaction(number, &row.hosts_action, nullptr);
      return;
    }
  }

 private:
  struct Row {
    SignalBell* bells;
    struct sigaction hosts_action;
  };

  // A handler cannot take a mutex, so this spins. It blocks signals, so that no handler waits for its own thread.
  class Lock : Pinned {
   public:
    Lock() noexcept {
      sigset_t all;
      sigfillset(&all);
      pthread_sigmask(SIG_SETMASK, &all, &mask_);
      while (is_locked.test_and_set()) std::this_thread::yield();
    }
    ~Lock() {
      is_locked.clear();
      pthread_sigmask(SIG_SETMASK, &mask_, nullptr);
    }

   private:
    sigset_t mask_{};
  };

  static void on_signal(int number) noexcept {
    const int saved_errno = errno;
    {
      const Lock lock;
      for (SignalBell* bell = rows[number].bells; bell != nullptr; bell = bell->next) uv_async_send(&bell->handle);
    }
    errno = saved_errno;
  }

  // The loops that wait are the parent's.
  static void restore_in_child() noexcept {
    is_locked.clear();
    for (int number = 1; number < NSIG; ++number) {
      if (std::exchange(rows[number].bells, nullptr) != nullptr) sigaction(number, &rows[number].hosts_action, nullptr);
    }
  }

  static inline constinit std::atomic_flag is_locked;
  static inline constinit std::array<Row, NSIG> rows{};
};

// Gives whether it was blocked on this thread before.
bool set_blocked(int number, bool blocked) noexcept {
  sigset_t signal;
  sigset_t before;
  sigemptyset(&signal);
  sigaddset(&signal, number);
  pthread_sigmask(blocked ? SIG_BLOCK : SIG_UNBLOCK, &signal, &before);
  return sigismember(&before, number) == 1;
}

// After a handler for one of these, the thread would repeat its faulty instruction or go on with a wrong result.
bool reports_a_fault(int number) noexcept {
  return std::ranges::contains(std::array{SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS}, number);
}

// One loop's catching of one signal. It holds the loop only while somebody waits.
class SignalWatch final : public Resource {
 public:
  SignalWatch() : Resource(Nature::wait) { set_busy(false); }

  [[nodiscard]] std::string_view kind() const noexcept override { return "wait_signal"; }

  // Gives libuv's status.
  int start(int number, Site site) {
    if (number <= 0 || number >= NSIG) return UV_EINVAL;
    const auto on_ring = [](uv_async_t* handle) { static_cast<SignalWatch*>(handle->data)->deliver(); };
    if (const int status = uv_async_init(&uv_loop_of_this_thread(), &bell_.handle, on_ring); status < 0) return status;
    bell_.handle.data = this;
    number_ = number;
    open(site);
    note_io();
    if (!SignalTable::add(number, bell_)) {
      finish();
      return UV_EINVAL;
    }
    // A mask survives exec, so a parent may have left the signal blocked on every thread.
    was_blocked_ = set_blocked(number, false);
    return 0;
  }

  bool take_missed() noexcept { return std::exchange(missed_, false); }

  Promise<void> wait(const std::stop_token& token) {
    Promise<void> signalled = waits_.wait("wait_signal", token, [this] { on_cancel(); });
    set_busy(true);
    cancelled_last_ = false;
    return signalled;
  }

 private:
  void on_cancel() {
    if (!waits_.empty()) return;
    set_busy(false);
    cancelled_last_ = true;
    // Not at once: code that waits with a timeout, again and again, is about to come back.
    const auto give_back = [self = Ref(*this)] {
      if (self->cancelled_last_) self->finish();
    };
    defer_to_close_phase(give_back, site());
  }

  void deliver() noexcept {
    missed_ = waits_.empty();
    set_busy(false);
    dispatch_io(site(), [this] { waits_.resolve_all(); });
  }

  void on_finish() noexcept override {
    if (was_blocked_) set_blocked(number_, true);
    SignalTable::remove(number_, bell_);
    close_uv_handle(bell_.handle, Ref(*this));
  }

  void on_loop_end() noexcept override { waits_.clear(); }

  SignalBell bell_;
  int number_ = 0;
  bool was_blocked_ = false;
  Waiters<void> waits_;
  bool missed_ = false;  // it came while nobody waited
  bool cancelled_last_ = false;
};

}  // namespace
}  // namespace detail

Promise<void> wait_signal(int number, const std::stop_token& token, detail::Site site) {
  using detail::SignalWatch;
  constexpr const char* operation = "wait_signal";
  detail::require_loop(operation);
  if (token.stop_requested()) return rejected(detail::cancellation_of(operation));
  if (detail::reports_a_fault(number)) {
    return rejected(detail::make_failure(std::errc::invalid_argument,
                                         "wait_signal cannot wait for signal " + std::to_string(number) +
                                             ", which reports a fault that its thread cannot go on from"));
  }

  auto& watch = loop_local<std::map<int, detail::Ref<SignalWatch>>>()[number];
  if (!watch || !watch->is_open()) {
    watch = detail::make_ref<SignalWatch>();
    if (const int status = watch->start(number, site); status < 0) {
      return rejected(detail::make_uv_failure(status, "wait_signal cannot catch signal " + std::to_string(number)));
    }
  }
  return watch->take_missed() ? resolved() : watch->wait(token);
}

}  // namespace rondo
