#include "caller.hpp"

namespace rondo::detail {

void Caller::send_back(std::size_t worker, std::unique_ptr<RemoteCall> job) noexcept {
  trace_sent(job->homeward());
  auto& queue = results[worker];
  try {
    queue.reserve();
  } catch (const std::bad_alloc&) {
    post_surely(review->mailbox(), [notice = review, job = std::move(job)]() mutable {
      if (notice->client != nullptr) notice->client->complete(std::move(job));
    });
    return;
  }
  queue.push(std::move(job));
  queue.prefetch_slots();
  queue.data_bell().ring();
  queue.sweep_if_abandoned();
}

}  // namespace rondo::detail
