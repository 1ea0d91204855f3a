#include <sched.h>
#include <unistd.h>

#include <future>
#include <rondo/detail/wait.hpp>

#include "pool_core.hpp"

namespace rondo {
namespace detail {
namespace {

// Holds the calling loop until the pool's workers have ended.
class PoolClosing final : public Resource {
 public:
  explicit PoolClosing(std::shared_ptr<PoolThreads> threads) : Resource(Nature::work), threads_(std::move(threads)) {}

  [[nodiscard]] std::string_view kind() const noexcept override { return "Pool::close"; }

  void begin(Task on_closed) {
    on_closed_ = std::move(on_closed);
    // It stays open, and so alive, until this notice comes or the loop runs no more tasks.
    threads_->core->when_ended([this, loop = this_loop()] { post_surely(loop, [this] { end(); }); });
    open(current_loop->running);
    threads_->core->close();
  }

  void stop_waiting() noexcept {
    set_busy(false);
    on_closed_.reset();
  }

 private:
  void end() {
    threads_->end_and_join();
    if (on_closed_) on_closed_();
    finish();
  }

  void on_loop_end() noexcept override { on_closed_.reset(); }

  std::shared_ptr<PoolThreads> threads_;
  Task on_closed_;
};

// Threads inherit their starter's CPUs, and the first to call offload() may be a pinned worker.
Pool start_on_the_process_cpus(const PoolOptions& options) {
  return std::async(std::launch::async,
                    [&] {
                      cpu_set_t cpus;
                      if (sched_getaffinity(getpid(), sizeof cpus, &cpus) == 0)
                        sched_setaffinity(0, sizeof cpus, &cpus);
                      return Pool(options);
                    })
      .get();
}

}  // namespace
}  // namespace detail

struct Pool::Opening {
  explicit Opening(std::shared_ptr<detail::PoolCore> pool) : core(std::move(pool)) {}
  ~Opening() { core->close(); }
  std::shared_ptr<detail::PoolCore> core;
};

void Pool::start(PoolOptions options, detail::WorkerInit init) {
  threads_ = std::make_shared<detail::PoolThreads>(std::move(options), std::move(init));
  keep_open_ = std::make_shared<Opening>(threads_->core);
}

std::size_t Pool::queued() const { return threads_->core->queued(); }

std::size_t Pool::workers() const noexcept { return threads_->core->workers(); }

Promise<void> Pool::close(const std::stop_token& token) const {
  if (detail::pool_of_this_thread() == threads_->core.get()) {
    return rejected(
        detail::make_failure(std::errc::resource_deadlock_would_occur,
                             "Pool::close was called on one of the pool's own workers, which it waits for"));
  }
  return detail::wait_for<void>("Pool::close", token, [this](auto resolve) {
    const auto closing = detail::make_ref<detail::PoolClosing>(threads_);
    closing->begin(std::move(resolve));
    return [&waiting = *closing] { waiting.stop_waiting(); };
  });
}

const Pool& default_pool() {
  // Its own workers may be its clients, which would keep the threads from being joined at exit.
  static const struct Default {
    ~Default() { pool.threads_->end_and_join(); }
    Pool pool = detail::start_on_the_process_cpus({.name = "offload"});
  } instance;
  return instance.pool;
}

}  // namespace rondo
