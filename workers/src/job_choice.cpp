// Which job a worker takes next, and which it holds back. job_server.hpp has the rules.
#include <rondo/timers.hpp>

#include "job_server.hpp"

namespace rondo::detail {

JobKinds JobServer::in_lanes() const noexcept { return pool_.lanes.for_any_worker() | pool_.lanes.for_only(index_); }

JobKinds JobServer::in_callers_queues() const noexcept {
  JobKinds kinds = 0;
  for (const CallerCursor& cursor : cursors_) {
    const JobKinds kind = cursor.caller->is_worker ? forks_of(Priority::normal) : roots_of(Priority::normal);
    if ((kinds & kind) == 0 && cursor.caller->jobs.size() != 0) kinds |= kind;
  }
  return kinds;
}

std::size_t JobServer::own_forks() noexcept {
  return this_pool_thread.client != nullptr ? this_pool_thread.client->caller().jobs.size() : 0;
}

bool JobServer::has_room_for_roots() const noexcept {
  return !roots_.is_reached() && (stacking_.allows_root() || own_forks() == 0);
}

bool JobServer::has_room_for_forks() const noexcept {
  return !forks_.is_reached() || other_waits(this_pool_thread.client, forks_.current).count < forks_.current;
}

JobKinds JobServer::allowed() const noexcept {
  const bool is_automatic = pool_.options.max_jobs_per_worker == 0;
  const bool takes_urgent = (is_automatic ? roots_.suspended / 2 : roots_.suspended) < roots_.current;
  return (has_room_for_roots() ? all_roots : 0) | (takes_urgent ? roots_of(Priority::high) : 0) |
         (has_room_for_forks() ? all_forks : 0);
}

bool JobServer::is_wanted_for_a_job(bool of_equal_priority) noexcept {
  // The running job may refer to a cursor, so they cannot be refreshed here.
  if (listing_version_ != pool_.listing_version()) return true;
  const JobKinds waiting = (in_lanes() | in_callers_queues()) & allowed();
  is_aging_ = true;
  return aging_.peek(waiting | roots_of(Priority::normal), coarse_now()) != Priority::normal ||
         (of_equal_priority && (waiting & jobs_of(Priority::normal)) != 0);
}

bool JobServer::is_wanted_by_the_loop() noexcept { return current_loop->link->has_mail() || loop_has_other_work(); }

JobServer::Job JobServer::take_job() noexcept {
  if (const JobKinds laned = in_lanes(); laned != 0) [[unlikely]] {
    return take_by_priority(laned);
  }
  if (std::exchange(is_aging_, false)) aging_ = {};
  return take_normal(false);
}

JobServer::Job JobServer::take_by_priority(JobKinds laned) noexcept {
  if (listing_version_ != pool_.listing_version()) return {};  // a new caller's jobs may be due first
  const JobKinds waiting = (laned | in_callers_queues()) & allowed();
  if (waiting == 0) return {};
  is_aging_ = true;
  const Priority priority = aging_.choose(waiting, coarse_now());
  if (priority != Priority::normal) return take_laned(waiting & jobs_of(priority));
  return take_normal((laned & roots_of(Priority::normal)) != 0);
}

JobServer::Job JobServer::take_normal(bool has_keyed) noexcept {
  if (tries_roots_first_ || this_pool_thread.client == nullptr) {
    if (Job root = take_root(has_keyed); root.call) return root;
    tries_roots_first_ = false;
    return take_fork();
  }
  if (Job fork = take_fork(); fork.call) return fork;
  return take_root(has_keyed);
}

// The callers take turns, and this worker's keyed jobs count as one more.
JobServer::Job JobServer::take_root(bool has_keyed) noexcept {
  if (!has_room_for_roots()) return {};
  const std::size_t turns = cursors_.size() + (has_keyed ? 1 : 0);
  for (std::size_t tried = 0; tried < turns; ++tried) {
    if (++next_root_cursor_ >= turns) next_root_cursor_ = 0;
    if (next_root_cursor_ == cursors_.size()) {
      if (Job keyed = take_laned(roots_of(Priority::normal)); keyed.call) return keyed;
    } else if (const CallerCursor& cursor = cursors_[next_root_cursor_];
               RemoteCall* call = cursor.caller->jobs.claim(cursor.end_of_batch)) {
      return {.call{call}, .caller = &cursor.caller, .limit = &roots_};
    }
  }
  return {};
}

JobServer::Job JobServer::take_fork() noexcept {
  if (!has_room_for_forks()) return {};
  if (RemoteCall* call = take_own_fork()) return {.call{call}, .limit = &forks_};
  for (std::size_t tried = 0; tried < cursors_.size(); ++tried) {
    if (++next_fork_cursor_ >= cursors_.size()) next_fork_cursor_ = 0;
    const std::shared_ptr<Caller>& victim = cursors_[next_fork_cursor_].caller;
    if (RemoteCall* call = victim->is_worker ? victim->jobs.steal() : nullptr) {
      return {.call{call}, .caller = &victim, .limit = &forks_};
    }
  }
  return {};
}

JobServer::Job JobServer::take_laned(JobKinds kinds) noexcept {
  LanedJob job = pool_.lanes.take(index_, kinds);
  held_caller_ = std::move(job.caller);
  return {.call = std::move(job.call), .caller = &held_caller_, .limit = job.is_fork ? &forks_ : &roots_};
}

bool JobServer::needs_stall_timer(JobKinds waiting) const noexcept {
  return !has_stall_timer_ && (waiting & ~allowed()) != 0;
}

void JobServer::set_stall_timer() noexcept try {
  set_timeout([this] { on_stall_timer(); }, std::chrono::milliseconds(100), site()).unref();
  has_stall_timer_ = true;
  roots_.has_admitted = forks_.has_admitted = false;
} catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): it stays ready, and so tries again
}

void JobServer::on_stall_timer() noexcept {
  constexpr int stalls_to_pass_a_chosen_limit = 5;

  has_stall_timer_ = false;
  refresh_cursors();
  const JobKinds held_back = (in_lanes() | in_callers_queues()) & ~allowed();
  const auto is_stalled = [held_back](Limit& limit, JobKinds kinds) {
    const bool stalled = limit.is_reached() && !limit.has_admitted && (held_back & kinds) != 0;
    limit.stalls = stalled ? limit.stalls + 1 : 0;
    return stalled;
  };
  if (is_stalled(forks_, all_forks)) forks_.current *= 2;
  if (is_stalled(roots_, all_roots) && (pool_.options.max_jobs_per_worker == 0 ||
                                        (roots_.stalls >= stalls_to_pass_a_chosen_limit && may_be_deadlocked()))) {
    roots_.current *= 2;
  }
  activate();
}

// Timers, I/O and forks end by themselves. Another loop may need this pool, and so may a wait for nothing that shows.
bool JobServer::may_be_deadlocked() const noexcept {
  const PoolClient* own = this_pool_thread.client;
  const bool has_own_jobs = own != nullptr && own->holds_loop();
  const Waits waits = other_waits(own, SIZE_MAX);
  return waits.for_a_loop || (has_own_jobs ? pool_.workers_use_keys.load() : waits.count == 0);
}

}  // namespace rondo::detail
