// What one calling loop shares with a pool's workers: a queue of jobs, and a queue of results from each worker.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <rondo/detail/channel_queue.hpp>
#include <rondo/detail/claim_queue.hpp>
#include <rondo/detail/doorbell.hpp>
#include <rondo/detail/pool_client.hpp>
#include <vector>

namespace rondo::detail {

// Asks a client to review the pool's state. It is made beforehand, so that closing a pool needs no memory.
struct ReviewNotice final : Notice {
  using Notice::Notice;
  void on_notice() override {
    if (client != nullptr) client->review();
  }

  PoolClient* client = nullptr;  // only the calling loop touches it
};

struct Caller : Link<Caller> {
  Caller(std::size_t workers, bool is_own_worker) : results(workers), is_worker(is_own_worker) {}

  // These two are for the thread of that worker.

  // False if the job was withdrawn, and so has been sent back instead.
  bool claim(std::size_t worker, std::unique_ptr<RemoteCall>& job) noexcept {
    if (job->claim()) [[likely]] {
      return true;
    }
    withdrawn.fetch_sub(1);
    send_back(worker, std::move(job));
    return false;
  }
  void send_back(std::size_t worker, std::unique_ptr<RemoteCall> job) noexcept;

  // Jobs of normal priority with no key. It owns the calls that it holds. A worker's are forks, which it takes back
  // newest first and others steal oldest first.
  ClaimQueue<RemoteCall> jobs;
  std::vector<ChannelQueue<std::unique_ptr<RemoteCall>>> results;  // by worker
  const Ref<ReviewNotice> review = make_ref<ReviewNotice>(current_loop->link);
  const bool is_worker;  // one of this pool's own

  alignas(cache_line) AdaptiveFence fence;
  Gauge<std::uint64_t> submitted;
  Atomic<std::uint64_t> limit{0};       // on `submitted`
  Atomic<std::ptrdiff_t> withdrawn{0};  // queued jobs that were cancelled, and do not count
  bool is_listed = false;               // its own loop changes it, under the pool's mutex
};

}  // namespace rondo::detail
