// Waiting for jobs, running them and sending them back. job_choice.cpp decides which comes next.
#include "job_server.hpp"

#include <algorithm>

namespace rondo::detail {
namespace {

constexpr time_point untimed;
constexpr std::size_t usual_suspended_jobs = 64;

}  // namespace

// `caller` is null for a fork of this worker's own, whose client is here until the loop ends.
RONDO_ALWAYS_INLINE inline void JobServer::send_back(Caller* caller, std::unique_ptr<RemoteCall> call,
                                                     time_point started) const noexcept {
  if (started != untimed) [[unlikely]] {
    observation.observer->on_job_end(pool_, started - call->submitted_at(), std::chrono::steady_clock::now() - started);
  }
  if (caller != nullptr) return caller->send_back(index_, std::move(call));
  if (current_loop->is_ending()) return;
  trace_sent(call->homeward());
  this_pool_thread.client->complete(std::move(call));
}

std::exception_ptr JobServer::Reply::unfinished() noexcept {
  return cut_short(errc::worker_exited, "Pool::run: the worker ended before the job had finished");
}

RONDO_ALWAYS_INLINE inline void JobServer::Reply::operator()(std::unique_ptr<RemoteCall> call) const noexcept {
  server->send_back(caller.get(), std::move(call), started);
  if (--limit->suspended < limit->usual) limit->current = limit->usual;
  server->activate();
}

RONDO_ALWAYS_INLINE inline void JobServer::run(LoopCore& loop, std::unique_ptr<RemoteCall> call,
                                               const std::shared_ptr<Caller>* caller, Limit& limit) noexcept {
  Caller* const remote = caller != nullptr ? caller->get() : nullptr;
  if (!(remote != nullptr ? *remote : this_pool_thread.client->caller()).claim(index_, call)) return;
  const time_point started = call->submitted_at() == untimed ? untimed : std::chrono::steady_clock::now();
  loop.dispatch(call->site(), [&] RONDO_ALWAYS_INLINE {
    is_in_job_ = true;
    PromiseCore* awaited = spare_suspension_ || make_spare_suspension(*call) ? call->start() : nullptr;
    is_in_job_ = false;
    if (awaited == nullptr) return send_back(remote, std::move(call), started);
    ++limit.suspended;
    SuspendedCall<Reply>::await(std::move(spare_suspension_), *awaited, std::move(call),
                                Reply{Ref(*this), remote != nullptr ? *caller : nullptr, &limit, started});
  });
  if (call) [[unlikely]] {  // the loop is ending
    call->fail(Reply::unfinished());
    send_back(remote, std::move(call), started);
  }
}

bool JobServer::make_spare_suspension(RemoteCall& call) noexcept try {
  spare_suspension_ = std::make_unique<SuspendedCall<Reply>>();
  return true;
} catch (const std::bad_alloc&) {
  call.fail(std::current_exception());
  return false;
}

JobServer::JobServer(PoolCore& pool, std::size_t index, bool& ran_a_job)
    : Source(Nature::wait),
      pool_(pool),
      index_(index),
      member_(pool.idle_workers, index),
      ran_a_job_(ran_a_job),
      roots_(pool.options.max_jobs_per_worker != 0 ? pool.options.max_jobs_per_worker : usual_suspended_jobs),
      forks_(std::max(roots_.usual, usual_suspended_jobs)) {}

void JobServer::start() {
  open({});
  activate();
  this_pool_thread.server = this;
}

void JobServer::on_loop_end() noexcept {
  this_pool_thread.server = nullptr;
  pass_the_search_on();
}

void JobServer::refresh_cursors() noexcept {
  const std::uint64_t version = pool_.listing_version();
  if (std::exchange(listing_version_, version) != version) pool_.refresh_cursors(index_);
}

void JobServer::pass_the_search_on() noexcept {
  member_.pass_the_search_on([this] {
    refresh_cursors();
    return (pool_.lanes.for_any_worker() | in_callers_queues()) != 0;
  });
}

bool JobServer::is_ready() noexcept {
  refresh_cursors();
  const JobKinds waiting = in_lanes() | in_callers_queues();
  return waiting != 0 && ((waiting & allowed()) != 0 || needs_stall_timer(waiting));
}

void JobServer::arm(Sleeper& sleeper) noexcept {
  aging_ = {};
  member_.set_may_get_busy(may_get_busy());
  member_.park(sleeper, [this] {
    refresh_cursors();
    return std::ranges::any_of(cursors_, [](const CallerCursor& cursor) { return cursor.caller->fence.is_skipping(); });
  });
}

void JobServer::deliver(LoopCore& loop) noexcept {
  for (CallerCursor& cursor : cursors_) {
    if (!cursor.caller->is_worker) cursor.end_of_batch = cursor.caller->jobs.look();
  }
  const bool has_forks = own_forks() != 0;
  stacking_.begin_slice(has_forks);
  tries_roots_first_ =
      turns_.begins_with_roots(has_forks ? std::optional(exact_now()) : std::nullopt, tries_roots_first_);
  std::size_t ran = 0;
  // It stops at a root that suspends, so that such jobs spread over the workers.
  for (const std::size_t roots_before = roots_.suspended; roots_.suspended <= roots_before; ++ran) {
    if (loop.is_ending() || !loop.slice.allows_step()) return;
    if (RemoteCall* fork = is_deep_in_forks() ? take_own_fork() : nullptr) {
      run(loop, std::unique_ptr<RemoteCall>(fork), nullptr, forks_);
    } else if (!run_next(loop)) {
      break;
    }
  }
  let_work_gather(ran);
  if (may_get_busy() && member_.is_counted_on()) pass_the_search_on();
  member_.set_searching(!may_get_busy() && pool_.workers() > 1);
  if (suspended() != 0 && needs_stall_timer(in_lanes() | in_callers_queues())) set_stall_timer();
}

// False if there is no job to take.
bool JobServer::run_next(LoopCore& loop) noexcept {
  Job job = take_job();
  if (!job.call) return false;
  ran_a_job_ = true;
  if (job.limit != &roots_ || !roots_.is_reached()) job.limit->has_admitted = true;  // urgent jobs pass the limit
  if (member_.is_counted_on()) [[unlikely]] {
    if (job.caller != nullptr) job.caller = &(held_caller_ = *job.caller);  // the list of cursors may change
    pass_the_search_on();
  }
  const std::uint64_t end_of_forks =
      job.limit == &roots_ && own_forks() != 0 ? this_pool_thread.client->caller().jobs.end() : 0;
  run(loop, std::move(job.call), job.caller, *job.limit);
  if (end_of_forks != 0 && this_pool_thread.client->caller().jobs.end() != end_of_forks) {
    stacking_.note_stacked(end_of_forks);
  }
  if (held_caller_) held_caller_.reset();
  return true;
}

}  // namespace rondo::detail
