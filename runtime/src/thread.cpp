#include <sched.h>

#include <algorithm>
#include <memory>
#include <rondo/detail/atomic.hpp>
#include <rondo/detail/thread.hpp>
#include <rondo/error.hpp>

#include "clock.hpp"

namespace rondo::detail {
namespace {

constinit Atomic<std::uint32_t> generation{1};

// Early, so that other handlers in the child see the new value.
[[gnu::constructor(101)]] void count_forks() {
  pthread_atfork(nullptr, nullptr, [] { generation.fetch_add(1); });
}

struct ThreadStart {
  static void* run(void* start) noexcept {
    const std::unique_ptr<ThreadStart> self(static_cast<ThreadStart*>(start));
    pthread_setname_np(pthread_self(), self->name.c_str());
    self->body();
    return nullptr;
  }

  std::string name;
  Task body;
};

}  // namespace

std::uint32_t fork_generation() noexcept { return generation.load(); }

Thread start_thread(const std::string& name, Task body, std::size_t stack_size) {
  constexpr std::size_t longest_name = 15;  // Linux refuses more
  // The system's default follows `ulimit -s`, but is only 2 MiB if that is unlimited.
  constexpr std::size_t least_default_stack = std::size_t{8} << 20U;

  auto start = std::make_unique<ThreadStart>(name.substr(0, longest_name), std::move(body));
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  std::size_t system_default = 0;
  pthread_attr_getstacksize(&attributes, &system_default);
  int error = pthread_attr_setstacksize(&attributes,
                                        stack_size != 0 ? stack_size : std::max(system_default, least_default_stack));
  Thread thread;
  if (error == 0) error = pthread_create(&thread.id_, &attributes, &ThreadStart::run, start.get());
  pthread_attr_destroy(&attributes);
  if (error != 0) {
    throw Error(static_cast<std::errc>(error),
                "cannot start a thread for '" + name + "'" + (stack_size != 0 ? " with this stack_size" : ""));
  }
  std::ignore = start.release();
  thread.generation_ = fork_generation();
  return thread;
}

Thread& Thread::operator=(Thread&& other) noexcept {
  if (this == &other) return *this;
  detach();
  id_ = other.id_;
  generation_ = std::exchange(other.generation_, 0);
  return *this;
}

void Thread::join(std::chrono::nanoseconds spin) {
  if (!joinable()) return;
  int error = EBUSY;
  for (const std::int64_t began = real_now(); real_now() - began < spin.count(); sched_yield()) {
    error = pthread_tryjoin_np(id_, nullptr);
    if (error == 0) break;
  }
  if (error != 0) error = pthread_join(id_, nullptr);
  if (error != 0) throw Error(static_cast<std::errc>(error), "a thread cannot wait for its own end");
  generation_ = 0;
}

void Thread::detach() noexcept {
  if (joinable()) pthread_detach(id_);
  generation_ = 0;
}

}  // namespace rondo::detail
