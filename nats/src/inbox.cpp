#include "inbox.hpp"

#include <utility>

namespace rondo::nats::detail {

void Inbox::post(Task task) {
  {
    const std::lock_guard lock(mutex_);
    if (is_closed_) return;
    tasks_.push_back(std::move(task));
  }
  // A task without a turn would make every later one wait for the next.
  post_surely(loop_, [self = shared_from_this()] { self->run_oldest(); });
}

void Inbox::close() noexcept {
  std::list<Task> dropped;
  const std::lock_guard lock(mutex_);
  is_closed_ = true;
  dropped.swap(tasks_);
}

void Inbox::run_oldest() {
  std::unique_lock lock(mutex_);
  if (tasks_.empty()) return;
  Task task = std::move(tasks_.front());
  tasks_.pop_front();
  lock.unlock();
  task();
}

}  // namespace rondo::nats::detail
