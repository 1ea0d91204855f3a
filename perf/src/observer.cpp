// Hands what the runtime announces to the registry, the watchdog and the tracer.
#include <pthread.h>

#include <cstdlib>

#include "registry.hpp"
#include "tracer.hpp"
#include "watchdog.hpp"

namespace rondo::detail {
namespace {

// With the registry's mutex.
PoolRecord* find_record(const PoolView& pool) noexcept {
  for (PoolRecord& record : registry().pools) {
    if (&record.view == &pool) return &record;
  }
  return nullptr;
}

class PerfObserver final : public Observer {
 public:
  explicit PerfObserver(Tracer* tracer) noexcept : tracer_(tracer) {}

  void on_loop_start(LoopView& loop) override {
    own_record = std::make_unique<LoopRecord>(loop).release();
    if (tracer_ != nullptr) tracer_->start_loop(loop);
    const std::lock_guard lock(registry().mutex);
    registry().loops.push_back(*own_record);
    if (observation.times.load()) own_record->start_timing();
    watchdog().attend_to(*own_record);
  }

  void on_loop_end() noexcept override {
    if (tracer_ != nullptr) tracer_->end_loop();
    const std::unique_ptr<LoopRecord> record(std::exchange(own_record, nullptr));
    const std::lock_guard lock(registry().mutex);
    record->unlink();
  }

  void on_sleep() noexcept override {
    own_record->fall_asleep();
    if (tracer_ != nullptr) tracer_->begin(TraceEvent::Kind::sleep);
  }

  void on_wake() noexcept override {
    own_record->wake();
    watchdog().on_wake(*own_record);
    if (tracer_ != nullptr) tracer_->end();
  }

  void on_pool_start(PoolView& pool) override {
    const std::lock_guard lock(registry().mutex);
    registry().pools.push_back(*std::make_unique<PoolRecord>(pool).release());
  }

  void on_pool_end(PoolView& pool) noexcept override {
    const std::lock_guard lock(registry().mutex);
    delete find_record(pool);
  }

  void on_pool_worker_start() noexcept override {
    const std::lock_guard lock(registry().mutex);
    own_record->is_in_pool = true;
  }

  void on_idle_begin() noexcept override { own_record->begin_idleness(); }
  void on_idle_end() noexcept override { own_record->end_idleness(); }

  void on_job_end(PoolView& pool, std::chrono::nanoseconds waited, std::chrono::nanoseconds ran) noexcept override {
    static constinit thread_local PoolRecord* record = nullptr;  // a thread serves one pool, which outlives it
    if (record == nullptr) {
      const std::lock_guard lock(registry().mutex);
      record = find_record(pool);
    }
    record->waits.add(waited);
    record->runs.add(ran);
  }

  void on_phase(Phase /*phase*/) noexcept override { tracer_->enter_phase(); }
  void on_step_begin(StepKind step) noexcept override { tracer_->begin(static_cast<TraceEvent::Kind>(step)); }
  void on_step_end() noexcept override { tracer_->end(); }
  void on_message_sent(MessageId message) noexcept override { tracer_->mark(TraceEvent::Kind::send, message); }
  void on_message_received(MessageId message) noexcept override { tracer_->mark(TraceEvent::Kind::receive, message); }

 private:
  Tracer* const tracer_;
};

// The mutex is held across a fork, so that the child finds the registry whole.
void before_fork() {
  Watchdog::Lock lock(registry().mutex);
  watchdog().halt(lock);
  lock.release();
}

void after_fork_in_parent() {
  const std::lock_guard lock(registry().mutex, std::adopt_lock);
  watchdog().resume();
}

void after_fork_in_child() {
  Registry& all = registry();
  const std::lock_guard lock(all.mutex, std::adopt_lock);
  all.lost_loops.splice(all.loops);
  all.lost_pools.splice(all.pools);
  if (own_record != nullptr) {
    own_record->thread = SampledThread::current();
    own_record->unlink();
    all.loops.push_back(*own_record);
  }
  watchdog().resume_in_child();
}

// 101 is the earliest priority open to programs, so this comes before their static initialisers. A program and its
// shared libraries may each have a copy.
[[gnu::constructor(101)]] void install_observer() noexcept {
  if (observation.observer != nullptr) return;
  Tracer* tracer = start_tracing();
  static PerfObserver observer(tracer);
  static_assert(std::is_trivially_destructible_v<PerfObserver>, "loops may end during static destruction");
  observation.observer = &observer;
  observation.traces = tracer != nullptr;

  const char* stalls = std::getenv("RONDO_STALLS");
  watchdog().configure({.enabled = stalls == nullptr || std::string_view(stalls) != "off"});
  pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

}  // namespace
}  // namespace rondo::detail
