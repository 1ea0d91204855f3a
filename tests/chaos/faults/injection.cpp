#include "injection.hpp"

#include <fcntl.h>
#include <pthread.h>

#include <atomic>
#include <memory>
#include <rondo/detail/observer.hpp>
#include <rondo/loop.hpp>
#include <stdexcept>
#include <system_error>

namespace rondo::chaos {
namespace {

// Relaxed throughout: ordering here would hide races from ThreadSanitizer.
std::atomic<Fault> armed_fault{Fault::none};
std::atomic<std::ptrdiff_t> occasions_left{0};
constinit thread_local int shelters = 0;

bool strikes(Fault fault) noexcept {
  if (armed_fault.load(std::memory_order_relaxed) != fault) return false;
  const std::ptrdiff_t left = occasions_left.fetch_sub(1, std::memory_order_relaxed);
  return fault == Fault::memory ? left <= 0 : left == 0;
}

bool lacks_memory() noexcept { return shelters == 0 && (strikes(Fault::allocation) || strikes(Fault::memory)); }

// Stands in front of the perf module's observer, so that its allocations fail too.
class Saboteur final : public detail::Observer {
 public:
  Saboteur() noexcept {
    detail::observation.observer = this;
    detail::observation.traces = true;
  }

  void on_loop_start(detail::LoopView& loop) override {
    detail::close_block_cache();  // so that every block comes from the heap
    perf_.on_loop_start(loop);
  }
  void on_step_begin(detail::StepKind step) noexcept override {
    if (traces_) perf_.on_step_begin(step);
    if (strikes(Fault::loop_end)) exit_loop(injected_exit_code);
  }

  void on_loop_end() noexcept override { perf_.on_loop_end(); }
  void on_sleep() noexcept override { perf_.on_sleep(); }
  void on_wake() noexcept override { perf_.on_wake(); }
  void on_pool_start(detail::PoolView& pool) override { perf_.on_pool_start(pool); }
  void on_pool_end(detail::PoolView& pool) noexcept override { perf_.on_pool_end(pool); }
  void on_pool_worker_start() noexcept override { perf_.on_pool_worker_start(); }
  void on_idle_begin() noexcept override {}
  void on_idle_end() noexcept override {}
  void on_job_end(detail::PoolView&, std::chrono::nanoseconds, std::chrono::nanoseconds) noexcept override {}
  void on_phase(Phase phase) noexcept override {
    if (traces_) perf_.on_phase(phase);
  }
  void on_step_end() noexcept override {
    if (traces_) perf_.on_step_end();
  }
  void on_message_sent(detail::MessageId message) noexcept override {
    if (traces_) perf_.on_message_sent(message);
  }
  void on_message_received(detail::MessageId message) noexcept override {
    if (traces_) perf_.on_message_received(message);
  }

 private:
  Observer& perf_ = *detail::observation.observer;
  bool traces_ = detail::observation.traces;
} saboteur;

rlim_t exchange_descriptor_limit(rlim_t wanted) {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  const rlim_t before = std::exchange(limit.rlim_cur, wanted);
  setrlimit(RLIMIT_NOFILE, &limit);
  return before;
}

}  // namespace

void arm(Fault fault, std::size_t spared) {
  occasions_left.store(static_cast<std::ptrdiff_t>(spared), std::memory_order_relaxed);
  armed_fault.store(fault, std::memory_order_relaxed);
}

bool disarm() {
  armed_fault.store(Fault::none, std::memory_order_relaxed);
  return occasions_left.exchange(PTRDIFF_MAX, std::memory_order_relaxed) < 0;
}

Shelter::Shelter() { ++shelters; }

Shelter::~Shelter() { --shelters; }

// NOLINTNEXTLINE(performance-noexcept-move-constructor)
Fragile::Fragile(Fragile&& other) {
  if (strikes(Fault::move)) throw std::runtime_error("an injected failure to move");
  value_.swap(other.value_);
}

// The limit is on a descriptor's number, so it is set at the first free number that is not to be had.
DescriptorShortage::DescriptorShortage(std::size_t spare) {
  int number = 0;
  while (fcntl(number, F_GETFD) != -1 || spare-- != 0) ++number;
  usual_limit_ = exchange_descriptor_limit(number);
}

DescriptorShortage::~DescriptorShortage() { exchange_descriptor_limit(usual_limit_); }

// NOLINTBEGIN(readability-identifier-naming): the linker chooses these names
extern "C" {

void* __real__ZN5rondo6detail8allocateEmm(std::size_t size, std::size_t alignment);
void* __wrap__ZN5rondo6detail8allocateEmm(std::size_t size, std::size_t alignment) {
  if (lacks_memory()) throw std::bad_alloc();
  return __real__ZN5rondo6detail8allocateEmm(size, alignment);
}

void* __real__Znwm(std::size_t size);
void* __wrap__Znwm(std::size_t size) {
  if (lacks_memory()) throw std::bad_alloc();
  return __real__Znwm(size);
}

void* __real__ZnwmSt11align_val_t(std::size_t size, std::align_val_t alignment);
void* __wrap__ZnwmSt11align_val_t(std::size_t size, std::align_val_t alignment) {
  if (lacks_memory()) throw std::bad_alloc();
  return __real__ZnwmSt11align_val_t(size, alignment);
}

int __real_pthread_create(pthread_t* id, const pthread_attr_t* attributes, void* (*body)(void*), void* argument);
int __wrap_pthread_create(pthread_t* id, const pthread_attr_t* attributes, void* (*body)(void*), void* argument) {
  return strikes(Fault::thread) ? EAGAIN : __real_pthread_create(id, attributes, body, argument);
}
}
// NOLINTEND(readability-identifier-naming)

}  // namespace rondo::chaos
