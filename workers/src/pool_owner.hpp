// Decides how long a pool's threads run. Pool handles and clients share it; the threads themselves hold only the core.
#pragma once

#include <memory>

#include "pool_core.hpp"

namespace rondo::detail {

class PoolOwner : public std::enable_shared_from_this<PoolOwner>, Pinned {
 public:
  PoolOwner(PoolOptions options, WorkerInit init) : core_(PoolCore::start(std::move(options), std::move(init))) {}
  // Ends the workers. A running loop stays alive until they have ended, and any other thread waits here.
  ~PoolOwner();

  [[nodiscard]] std::shared_ptr<PoolCore> core() const noexcept;
  // In a forked child and in a static's destructor, this starts the threads again unless the pool was closed.
  std::shared_ptr<PoolCore> running_core();

  void close() noexcept;
  // Resolves once the workers have ended.
  Promise<void> close_and_wait(const std::stop_token& token);

 private:
  std::shared_ptr<PoolCore> core_;  // under a mutex for all pools, which a fork leaves free
  Atomic<bool> is_closed_{false};
};

}  // namespace rondo::detail
