#include "stack_sampler.hpp"

#include <cxxabi.h>
#include <link.h>
#include <pthread.h>
#include <sys/utsname.h>
#include <ucontext.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <memory_resource>
#include <ranges>
#include <rondo/detail/atomic.hpp>
#include <span>
#include <stacktrace>
#include <thread>

#include "thread_status.hpp"

namespace rondo::detail {
namespace {

constexpr std::chrono::milliseconds longest_offer{20};
constexpr std::chrono::milliseconds usual_sample{20};  // two ticks of the slowest kernel clock
constexpr std::chrono::milliseconds longest_sample{250};
constexpr std::size_t most_addresses = 128;  // asked for more, std::stacktrace walks the whole stack and reallocates

// __cxa_eh_globals, as the Itanium C++ ABI lays it out. Asking for it may allocate, which a handler must not.
struct ExceptionState {
  void* caught;
  unsigned uncaught;
};

// On the stack of the sampled thread's handler.
struct Offer {
  ucontext_t context{};
  pid_t thread = gettid();
  Atomic<bool> is_released{false};
};

// On the watchdog's stack.
struct Unwinding {
  pid_t thread;
  Offer* offer = nullptr;
  std::array<std::uintptr_t, most_addresses> addresses{};
  std::size_t count = 0;
};

constinit Atomic<Offer*> open_offer{nullptr};  // whoever takes an offer out of here has claimed or withdrawn it
constinit Atomic<bool> met_exception{false};
[[gnu::tls_model("initial-exec")]] constinit thread_local const ExceptionState* own_exceptions = nullptr;
[[gnu::tls_model("initial-exec")]] constinit thread_local Unwinding* own_unwinding = nullptr;

void offer_stack() noexcept {
  // A throw ends by overwriting saved registers on the stack, and unwinding through those would crash.
  if (own_exceptions->uncaught != 0) return met_exception.store(true);
  Offer offer;
  getcontext(&offer.context);  // not the signal's context, which is stale if ThreadSanitizer has deferred the handler
  if (Offer* none = nullptr; !open_offer.compare_exchange_strong(none, &offer)) return;
  const auto deadline = std::chrono::steady_clock::now() + longest_offer;
  while (!offer.is_released.load()) {
    Offer* unclaimed = &offer;
    if (std::chrono::steady_clock::now() > deadline && open_offer.compare_exchange_strong(unclaimed, nullptr)) return;
    std::this_thread::yield();
  }
}

// std::stacktrace walks only the caller's stack, but at a signal's frame it goes on from the registers saved there. So
// the watchdog signals itself, and for the length of the walk puts the offered registers in that frame.
void walk_offered_stack(Unwinding& unwinding, ucontext_t& own_context, std::uintptr_t handlers_caller) noexcept {
  std::array<std::stacktrace_entry, 2 * most_addresses> room;  // std::stacktrace may copy itself to shrink
  std::pmr::monotonic_buffer_resource memory(room.data(), sizeof(room), std::pmr::null_memory_resource());
  std::swap(own_context.uc_mcontext, unwinding.offer->context.uc_mcontext);
  const auto trace = std::pmr::stacktrace::current(0, most_addresses, &memory);
  std::swap(own_context.uc_mcontext, unwinding.offer->context.uc_mcontext);

  // Both handlers come first. An entry is one less than its return address.
  auto first = trace.begin();
  for (int handler = 0; handler < 2; ++handler) {
    first = std::ranges::find(first, trace.end(), handlers_caller - 1, &std::stacktrace_entry::native_handle);
    if (first != trace.end()) ++first;
  }
  for (; first != trace.end() && *first; ++first) unwinding.addresses[unwinding.count++] = first->native_handle();
}

void on_sampling_signal(int /*signal*/, siginfo_t* cause, void* context) noexcept {
  const int saved_errno = errno;
  if (Unwinding* unwinding = std::exchange(own_unwinding, nullptr)) {
    walk_offered_stack(*unwinding, *static_cast<ucontext_t*>(context),
                       reinterpret_cast<std::uintptr_t>(__builtin_return_address(0)));
  } else if (cause->si_code == SI_TIMER && own_exceptions != nullptr) {
    offer_stack();
  }
  errno = saved_errno;
}

// A callback of dl_iterate_phdr, which holds the loader's recursive lock meanwhile.
int claim_offer(dl_phdr_info* /*module*/, std::size_t /*size*/, void* data) noexcept {
  auto& unwinding = *static_cast<Unwinding*>(data);
  unwinding.offer = open_offer.exchange(nullptr);
  if (unwinding.offer == nullptr) return 1;
  if (unwinding.offer->thread == unwinding.thread) {  // or else it is a late one, from an earlier sample
    sigset_t signal;
    sigemptyset(&signal);
    sigaddset(&signal, SIGURG);
    own_unwinding = &unwinding;
    pthread_sigmask(SIG_UNBLOCK, &signal, nullptr);
    raise(SIGURG);
    pthread_sigmask(SIG_BLOCK, &signal, nullptr);
    own_unwinding = nullptr;
  }
  unwinding.offer->is_released.store(true);
  return 1;
}

// Before 5.10, Linux fires the timer in an interrupt, which may come just before a system call begins to wait.
bool cpu_timers_spare_system_calls() noexcept {
  utsname system{};
  uname(&system);
  return std::string_view(system.machine) == "x86_64" && strverscmp(system.release, "5.10") >= 0;
}

bool program_handles_signal() noexcept {
  struct sigaction action{};
  sigaction(SIGURG, nullptr, &action);
  return action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN && action.sa_sigaction != on_sampling_signal;
}

// The handler and the timer of one sample.
class SamplingTimer {
 public:
  explicit SamplingTimer(SampledThread thread) noexcept {
    struct sigaction action{};
    action.sa_sigaction = on_sampling_signal;
    action.sa_flags = SA_SIGINFO | SA_RESTART;
    sigfillset(&action.sa_mask);
    sigaction(SIGURG, &action, &before_);

    sigevent event{};
    event.sigev_notify = SIGEV_THREAD_ID;
    event.sigev_signo = SIGURG;
    event._sigev_un._tid = thread.id;  // glibc has no other name for it before 2.41
    exists_ = timer_create(thread.cpu_clock, &event, &timer_) == 0;
  }
  SamplingTimer(const SamplingTimer&) = delete;
  SamplingTimer& operator=(const SamplingTimer&) = delete;

  ~SamplingTimer() {
    if (exists_) timer_delete(timer_);
    if (!program_handles_signal()) sigaction(SIGURG, &before_, nullptr);  // which also discards a pending signal
    if (Offer* late = open_offer.exchange(nullptr)) late->is_released.store(true);
  }

  // For the next tick of the kernel's clock that finds the thread running.
  bool arm() noexcept {
    constexpr itimerspec once{.it_interval = {}, .it_value = {.tv_sec = 0, .tv_nsec = 1}};
    return exists_ && timer_settime(timer_, 0, &once, nullptr) == 0;
  }

 private:
  struct sigaction before_{};
  timer_t timer_{};
  bool exists_ = false;
};

StackSample blocked_in_kernel(pid_t thread) {
  const std::string call = system_call_of(thread);
  return {.is_blocked_in_kernel = true,
          .why_no_stack = "the thread is blocked in the kernel" + (call.empty() ? "" : ", in " + call)};
}

StackSample sample_running_thread(SampledThread thread) {
  std::ignore = std::stacktrace::current(0, 1);  // its first use takes locks
  met_exception.store(false);
  Unwinding unwinding{.thread = thread.id};
  SamplingTimer timer(thread);
  const auto began = std::chrono::steady_clock::now();
  while (unwinding.count == 0) {
    const auto waited = std::chrono::steady_clock::now() - began;
    if (waited > usual_sample && ThreadStatus::of(thread.id).waits_in_kernel) return blocked_in_kernel(thread.id);
    if (waited > longest_sample) {
      return {.why_no_stack = met_exception.load() ? "the thread is throwing exceptions" : "the thread did not answer"};
    }
    if (!timer.arm()) return {.why_no_stack = "the system refused a timer"};
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    if (open_offer.load() != nullptr) dl_iterate_phdr(claim_offer, &unwinding);
  }
  return {.addresses = {std::from_range, std::span(unwinding.addresses).first(unwinding.count)}};
}

}  // namespace

SampledThread SampledThread::current() noexcept {
  own_exceptions = reinterpret_cast<const ExceptionState*>(abi::__cxa_get_globals());
  SampledThread thread{.id = gettid()};
  pthread_getcpuclockid(pthread_self(), &thread.cpu_clock);
  return thread;
}

StackSample sample_stack(SampledThread thread) {
  const ThreadStatus status = ThreadStatus::of(thread.id);
  if (status.waits_in_kernel) return blocked_in_kernel(thread.id);
  if (!cpu_timers_spare_system_calls()) return {.why_no_stack = "it takes Linux 5.10 or later, on x86-64"};
  if (status.blocks(SIGURG) || program_handles_signal())
    return {.why_no_stack = "the program blocks or handles SIGURG"};
  return sample_running_thread(thread);
}

}  // namespace rondo::detail
