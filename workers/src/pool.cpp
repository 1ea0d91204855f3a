#include <future>
#include <rondo/detail/no_destructor.hpp>
#include <rondo/parallelism.hpp>

#include "pool_owner.hpp"
#include "pool_worker.hpp"

namespace rondo {
namespace detail {
namespace {

// The first to call offload() may be a pinned worker.
Pool start_on_the_process_cpus(const PoolOptions& options) {
  return std::async(std::launch::async,
                    [&] {
                      use_the_process_cpus();
                      return Pool(options);
                    })
      .get();
}

}  // namespace
}  // namespace detail

struct Pool::Opening {
  explicit Opening(std::shared_ptr<detail::PoolOwner> pool) : owner(std::move(pool)) {}
  ~Opening() { owner->close(); }
  std::shared_ptr<detail::PoolOwner> owner;
};

void Pool::start(PoolOptions options, detail::WorkerInit init) {
  owner_ = std::make_shared<detail::PoolOwner>(std::move(options), std::move(init));
  keep_open_ = std::make_shared<Opening>(owner_);
  workers_ = owner_->core()->workers();
}

std::size_t Pool::queued() const { return owner_->core()->queued(); }

Promise<void> Pool::close(const std::stop_token& token) const {
  if (detail::this_pool_thread.pool == owner_->core().get()) {
    return rejected(
        detail::make_failure(std::errc::resource_deadlock_would_occur,
                             "Pool::close was called on one of the pool's own workers, which it waits for"));
  }
  return owner_->close_and_wait(token);
}

const Pool& default_pool() {
  static const detail::NoDestructor<Pool> instance(detail::start_on_the_process_cpus({.name = "offload"}));
  return instance.value;
}

}  // namespace rondo
