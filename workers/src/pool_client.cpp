#include <algorithm>
#include <string>

#include "job_server.hpp"
#include "pool_owner.hpp"

namespace rondo::detail {
namespace {

struct LocalClients {
  std::vector<PoolClient*> clients;  // each is open, and removes itself
};

void prefetch(const ChannelQueue<std::unique_ptr<RemoteCall>>& results, std::size_t distance) noexcept {
  if (const auto* job = results.upcoming(distance)) prefetch_for_writing(job->get());
}

bool continues_a_job(const Caller& caller) noexcept {
  return caller.is_worker && this_pool_thread.server != nullptr && this_pool_thread.server->has_job_in_progress();
}

}  // namespace

PoolClient& PoolClient::find_or_make(const std::shared_ptr<PoolOwner>& pool) {
  require_loop("Pool::run or offload");
  auto& clients = loop_local<LocalClients>().clients;
  const auto found = std::ranges::find_if(clients, [&](PoolClient* client) { return client->identity_ == pool.get(); });
  if (found != clients.end()) return *(latest = *found);

  const auto client = make_ref<PoolClient>(pool);
  Caller& caller = *client->caller_;
  clients.reserve(clients.size() + 1);  // so that nothing fails once the pool knows of it
  const bool is_added = client->core_->add_caller(caller, continues_a_job(caller));
  clients.push_back(client.get());
  client->open(current_loop->running);
  caller.review->client = client.get();
  if (caller.is_worker) this_pool_thread.client = client.get();
  // The client of a closed pool leaves again as soon as it has no jobs.
  if (!is_added || client->core_->is_closing()) caller.review->wake();
  return *(latest = client.get());
}

PoolClient::PoolClient(const std::shared_ptr<PoolOwner>& pool)
    : Source(Nature::work),
      identity_(pool.get()),
      known_owner_(pool),
      core_(pool->running_core()),
      caller_(std::make_shared<Caller>(core_->workers(), this_pool_thread.pool == core_.get())),
      calls_(*this, &caller_->withdrawn) {
  set_busy(false);
  if (!caller_->is_worker) owner_ = pool;
}

PoolClient::~PoolClient() = default;

PoolClient::Admission PoolClient::admit(bool continues) {
  if (caller_->submitted < caller_->limit.load() && !core_->is_troubled()) [[likely]] {
    return Admission::granted;
  }
  return core_->admit(caller_, continues || continues_a_job(*caller_));
}

std::exception_ptr PoolClient::failure_for(Admission admission) {
  const std::string subject = "Pool::run: pool '" + core_->options.name + "' ";
  if (admission == Admission::queue_full) {
    return make_failure(errc::queue_full, subject + "has " + std::to_string(core_->queued()) +
                                              " jobs waiting; shed load, use Pool::map, or raise max_queue");
  }
  if (core_->is_closing()) return make_failure(errc::closed, subject + "is closed");
  const std::exception_ptr failure = core_->failure();
  return failure ? failure : make_failure(errc::worker_exited, subject + "has no worker that could start");
}

void PoolClient::send(std::unique_ptr<RemoteCall>& call, const JobOptions* options) {
  if (observation.times.load()) [[unlikely]] {
    call->note_submission();
  }
  Caller& caller = *caller_;
  if (options == nullptr || (options->priority == Priority::normal && !options->key)) [[likely]] {
    caller.jobs.push(call.get());
    std::ignore = call.release();
    core_->idle_workers.announce_job(caller.fence);
  } else {
    send_to_lane(call, *options);
  }
  ++caller.submitted;
  activate();
  if (!caller.is_worker) return;
  if (!owner_) owner_ = known_owner_.lock();
  if (this_pool_thread.server != nullptr) this_pool_thread.server->activate();
}

[[gnu::noinline]] void PoolClient::send_to_lane(std::unique_ptr<RemoteCall>& call, const JobOptions& options) {
  core_->lanes.push(call, caller_, options);
  has_used_lanes_ = true;
  if (!options.key) return core_->idle_workers.announce_job(caller_->fence);
  if (caller_->is_worker && !core_->workers_use_keys.load()) core_->workers_use_keys.store(true);
  core_->idle_workers.announce_job_for(core_->lanes.worker_for(*options.key));
  if (core_->is_troubled()) core_->ask_for_retry();
}

void PoolClient::complete(std::unique_ptr<RemoteCall> job) noexcept {
  calls_.complete(std::move(job));
  if (calls_.waiting() != 0) return;
  activate();  // so that it is unlisted when it parks
  if (core_->is_closing()) caller_->review->wake();
  if (caller_->is_worker) owner_.reset();
}

void PoolClient::unpin() noexcept {
  if (--pins_ == 0 && is_open() && core_->is_closing()) caller_->review->wake();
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
        complete(std::move(job));
      });
    }
  }
  if (core_->is_closing()) review();
}

void PoolClient::arm(Sleeper& sleeper) noexcept {
  if (!calls_.are_all_back()) {
    for (auto& results : caller_->results) results.data_bell().arm(sleeper);
  } else if (!core_->is_inherited()) {
    core_->unlist(*caller_);
    if (is_oversized() || core_->is_closing()) caller_->review->wake();
  }
}

bool PoolClient::is_oversized() const noexcept {
  constexpr std::size_t largest_kept_queue = std::size_t{1} << 16U;
  return caller_->jobs.capacity() > largest_kept_queue;
}

std::unique_ptr<RemoteCall> PoolClient::take_queued_job() noexcept {
  return std::unique_ptr<RemoteCall>(caller_->jobs.steal());
}

void PoolClient::review() noexcept {
  if (const std::exception_ptr failure = core_->failure()) {
    const auto reject = [&](std::unique_ptr<RemoteCall> job) {
      if (!job->claim()) caller_->withdrawn.fetch_sub(1);
      job->fail(failure);
      calls_.complete(std::move(job));
    };
    while (std::unique_ptr<RemoteCall> job = take_queued_job()) reject(std::move(job));
    for (LanedJob& job : core_->lanes.take_those_of(*caller_)) reject(std::move(job.call));
    activate();
  }
  if (!is_open() || calls_.waiting() != 0 || pins_ != 0 || !(core_->is_closing() || is_oversized())) return;
  const Ref<PoolClient> keep(*this);
  finish();
  leave();
}

void PoolClient::leave() noexcept {
  if (latest == this) latest = nullptr;
  if (this_pool_thread.client == this) this_pool_thread.client = nullptr;
  std::erase(loop_local<LocalClients>().clients, this);
  caller_->review->client = nullptr;
  const bool has_jobs_out = !calls_.are_all_back();
  calls_.abandon();
  if (core_->is_inherited()) return;
  while (take_queued_job()) {
  }
  if (has_used_lanes_) core_->lanes.take_those_of(*caller_);
  if (has_jobs_out) {
    for (auto& results : caller_->results) results.abandon();
  }
  core_->remove_caller(*caller_);
}

}  // namespace rondo::detail
