#include "pinger.hpp"

#include <utility>

namespace rondo::nats::detail {

Pinger::Pinger(natsConnection* connection, std::chrono::milliseconds interval, const Wakeup& wakeup) {
  thread_ = start_thread("nats pinger", [this, connection, interval, &wakeup] {
    run(connection, interval, wakeup);
    nats_ReleaseThreadMemory();
  });
}

Pinger::~Pinger() {
  std::unique_lock lock(mutex_);
  is_stopping_ = true;
  lock.unlock();
  changed_.notify_one();
  thread_.join();
}

void Pinger::request(Checkpoint checkpoint) noexcept {
  std::unique_lock lock(mutex_);
  requested_ = checkpoint;
  lock.unlock();
  changed_.notify_one();
}

std::optional<Pong> Pinger::take_pong() noexcept {
  const std::lock_guard lock(mutex_);
  return std::exchange(pong_, std::nullopt);
}

void Pinger::run(natsConnection* connection, std::chrono::milliseconds interval, const Wakeup& wakeup) noexcept {
  std::uint64_t answered = 0;
  natsStatus status = NATS_OK;
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait_for(lock, interval,
                      [&] { return is_stopping_ || (status == NATS_OK && requested_.number != answered); });
    if (is_stopping_) return;
    const Checkpoint checkpoint = requested_;
    lock.unlock();
    const auto start = std::chrono::steady_clock::now();
    status = natsConnection_FlushTimeout(connection, no_timeout.count());
    lock.lock();
    if (status != NATS_OK || checkpoint.number == answered) continue;
    answered = checkpoint.number;
    pong_ = Pong{checkpoint, std::chrono::steady_clock::now() - start};
    wakeup.signal();
  }
}

}  // namespace rondo::nats::detail
