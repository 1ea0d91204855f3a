#include "pool_owner.hpp"

#include <pthread.h>

#include <mutex>
#include <rondo/detail/wait.hpp>

#include "pool_worker.hpp"
#include "process_exit.hpp"

namespace rondo::detail {
namespace {

constinit std::mutex owners_mutex;

[[gnu::constructor]] void guard_owners_across_forks() {
  constexpr auto unlock = [] { owners_mutex.unlock(); };
  pthread_atfork([] { owners_mutex.lock(); }, unlock, unlock);
}

// Two pools' workers that waited for each other would never end. The process's exit waits for them instead.
void join_unless_on_a_pool(PoolCore& pool) noexcept {
  if (this_pool_thread.pool == nullptr && !pool.is_inherited()) pool.join();
}

// Holds the calling loop until the pool's workers have ended.
class PoolEnding final : public Resource {
 public:
  // With no owner, the workers have been told to end.
  PoolEnding(std::shared_ptr<PoolCore> pool, std::shared_ptr<PoolOwner> owner)
      : Resource(Nature::work), pool_(std::move(pool)), pool_owner_(std::move(owner)) {}

  [[nodiscard]] std::string_view kind() const noexcept override { return "Pool::close"; }

  void begin(Task on_ended) {
    on_ended_ = std::move(on_ended);
    // It stays open, and so alive, until this notice comes or the loop runs no more tasks.
    pool_->when_ended([this, loop = this_loop()] { post_surely(loop, [this] { end(); }); });
    open(current_loop->running);
  }

  void stop_waiting() noexcept {
    set_busy(false);
    on_ended_.reset();
  }

 private:
  void end() {
    pool_->join();
    if (on_ended_) on_ended_();
    finish();
  }

  void on_loop_end() noexcept override {
    on_ended_.reset();
    if (!pool_owner_) join_unless_on_a_pool(*pool_);
  }

  std::shared_ptr<PoolCore> pool_;
  std::shared_ptr<PoolOwner> pool_owner_;
  Task on_ended_;
};

}  // namespace

PoolOwner::~PoolOwner() {
  if (core_->is_inherited()) return;
  core_->end_workers();
  try {
    if (current_loop != nullptr && !current_loop->is_ending()) {
      make_ref<PoolEnding>(core_, nullptr)->begin({});
      return;
    }
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): it waits here instead
  }
  join_unless_on_a_pool(*core_);
}

std::shared_ptr<PoolCore> PoolOwner::core() const noexcept {
  const std::scoped_lock lock(owners_mutex);
  return core_;
}

std::shared_ptr<PoolCore> PoolOwner::running_core() {
  std::shared_ptr<PoolCore> known = core();
  if (!known->is_inherited() && (!is_exiting_here() || !known->is_closing() || is_closed_.load())) return known;
  const std::shared_ptr<PoolCore> fresh = PoolCore::start(known->options, known->init);
  std::unique_lock lock(owners_mutex);
  if (core_ == known) core_ = fresh;
  const std::shared_ptr<PoolCore> chosen = core_;
  lock.unlock();
  if (chosen != fresh || is_closed_.load()) fresh->close();
  return chosen;
}

void PoolOwner::close() noexcept {
  is_closed_.store(true);
  if (const auto pool = core(); !pool->is_inherited()) pool->close();
}

Promise<void> PoolOwner::close_and_wait(const std::stop_token& token) {
  return wait_for<void>("Pool::close", token, [this](auto resolve) {
    const auto ending = make_ref<PoolEnding>(running_core(), shared_from_this());
    ending->begin(std::move(resolve));
    close();
    return [&waiting = *ending] { waiting.stop_waiting(); };
  });
}

}  // namespace rondo::detail
