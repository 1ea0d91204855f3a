#include <algorithm>
#include <string>

#include "pool_core.hpp"

namespace rondo::detail {
namespace {

struct LocalClients {
  std::vector<PoolClient*> clients;  // each is open, and removes itself
};

void prefetch(const ChannelQueue<std::unique_ptr<RemoteCall>>& results, std::size_t distance) noexcept {
  if (const auto* job = results.upcoming(distance)) prefetch_for_writing(job->get());
}

}  // namespace

void ReviewNotice::carry(std::unique_ptr<RemoteCall> job) noexcept {
  post_surely(mailbox(), [self = Ref(*this), job = std::move(job)]() mutable {
    if (self->client != nullptr) self->client->complete(std::move(job));
    self->on_notice();
  });
}

PoolClient& PoolClient::find_or_make(const std::shared_ptr<PoolThreads>& pool) {
  require_loop("Pool::run or offload");
  auto& clients = loop_local<LocalClients>().clients;
  const auto found = std::ranges::find(clients, pool, [](PoolClient* client) { return client->threads_; });
  if (found != clients.end()) return *(latest = *found);

  const auto client = make_ref<PoolClient>(pool);
  clients.reserve(clients.size() + 1);  // so that nothing fails once the pool knows of it
  // The client of a closed pool only refuses jobs, until this callback is over.
  if (!pool->core->add_caller(client->caller_)) next_tick([client] { client->review(); });
  clients.push_back(client.get());
  client->open(current_loop->running);
  client->caller_->review->client = client.get();
  return *(latest = client.get());
}

PoolClient::PoolClient(std::shared_ptr<PoolThreads> pool)
    : Source(Nature::work),
      threads_(std::move(pool)),
      core_(*threads_->core),
      caller_(std::make_shared<Caller>(core_.workers())),
      calls_(*this, &caller_->withdrawn) {
  set_busy(false);
}

PoolClient::~PoolClient() = default;

PoolClient::Admission PoolClient::admit() {
  if (submitted_ < caller_->limit.load() && !core_.is_troubled()) [[likely]] {
    return Admission::granted;
  }
  return core_.admit(*caller_);
}

std::exception_ptr PoolClient::failure_for(Admission admission) {
  const std::string subject = "Pool::run: pool '" + core_.options.name + "' ";
  if (admission == Admission::queue_full) {
    return make_failure(errc::queue_full, subject + "has " + std::to_string(core_.options.max_queue) +
                                              " jobs waiting; shed load, use Pool::map, or raise max_queue");
  }
  return core_.is_closing() ? make_failure(errc::closed, subject + "is closed") : core_.failure();
}

void PoolClient::send(std::unique_ptr<RemoteCall>& call) {
  if (observation.times.load()) call->submitted_at = std::chrono::steady_clock::now();
  caller_->jobs.push(call.get());
  std::ignore = call.release();
  ++submitted_;
  core_.idle_workers.announce_job(caller_->fence);
  activate();
}

bool PoolClient::is_ready() noexcept {
  return std::ranges::any_of(caller_->results, [](auto& results) { return results.readable() != 0; });
}

void PoolClient::deliver(LoopCore& loop) noexcept {
  const std::size_t slots = caller_->results.size();
  for (std::size_t visited = 0; visited < slots; ++visited) {
    if (++first_to_serve_ == slots) first_to_serve_ = 0;
    auto& results = caller_->results[first_to_serve_];
    std::size_t left = results.readable();
    for (std::size_t distance = 0; distance < std::min(left, prefetch_distance); ++distance)
      prefetch(results, distance);
    for (; left != 0; --left) {
      if (!loop.slice.allows_step()) return;
      prefetch(results, prefetch_distance);
      loop.dispatch(site(), [&] {
        std::unique_ptr<RemoteCall> job = std::move(results.front());
        results.pop_front();
        calls_.complete(std::move(job));
      });
    }
  }
  if (core_.is_closing()) review();
}

void PoolClient::arm(Sleeper& sleeper) noexcept {
  for (auto& results : caller_->results) results.data_bell().arm(sleeper);
}

void PoolClient::review() noexcept {
  if (const std::exception_ptr failure = core_.failure()) {
    while (std::unique_ptr<RemoteCall> job{caller_->jobs.claim(submitted_)}) {
      if (!job->claim()) caller_->withdrawn.fetch_sub(1);
      job->fail(failure);
      calls_.complete(std::move(job));
    }
  }
  if (!core_.is_closing() || calls_.waiting() != 0 || !is_open()) return;
  const Ref<PoolClient> keep(*this);
  finish();
  leave();
}

void PoolClient::leave() noexcept {
  if (latest == this) latest = nullptr;
  std::erase(loop_local<LocalClients>().clients, this);
  caller_->review->client = nullptr;
  calls_.abandon();
  while (RemoteCall* job = caller_->jobs.claim(submitted_)) delete job;
  for (auto& results : caller_->results) results.clear();
  core_.remove_caller(*caller_);
}

}  // namespace rondo::detail
