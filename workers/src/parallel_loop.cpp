#include <chrono>
#include <functional>
#include <rondo/detail/failure_trail.hpp>
#include <rondo/detail/parallel_loop.hpp>
#include <rondo/timers.hpp>

#include "job_server.hpp"

namespace rondo::detail {
namespace {

// In nanoseconds.
constexpr std::int64_t chunk_time = 100'000;
constexpr std::int64_t least_stint = 1'000'000;    // before a runner makes way for other jobs
constexpr std::int64_t loop_patience = 4'000'000;  // and for its worker's callbacks
constexpr std::int64_t longest_stint = 25'000'000;
// Such calls often come in a row, and waking a thread can cost as much as a short one.
constexpr std::int64_t spin_around_a_call = 300'000;
constexpr std::int64_t queued_coroutines_time = 2'000'000;

}  // namespace

void ParallelLoop::destroy(ParallelLoop* loop) noexcept {
  std::optional<FailureScope> cause;
  if (loop->failure_ && !loop->is_complete_) cause.emplace(loop->failure_);
  delete loop;
}

void ParallelLoop::add_block(std::shared_ptr<void> storage, std::size_t count) {
  if (count == 0) return;
  const std::scoped_lock lock(mutex_);
  unclaimed_.push_back({.storage = std::move(storage),
                        .first_in_storage = added_positions_,
                        .begin = added_positions_,
                        .end = added_positions_ + count});
  added_positions_ += count;
  unclaimed_positions_ += count;
  wants_sharing_.store(false);
}

std::optional<ParallelLoop::Chunk> ParallelLoop::claim(std::size_t most) {
  if (token_.stop_requested()) return std::nullopt;
  const std::scoped_lock lock(mutex_);
  if (unclaimed_.empty()) {
    wants_sharing_.store(true);
    return std::nullopt;
  }
  Chunk& rest = unclaimed_.front();
  Chunk chunk = rest;
  const std::size_t length = std::clamp<std::size_t>((rest.end - rest.begin) / (2 * workers_), 1, most);
  chunk.end = rest.begin += length;
  unclaimed_positions_ -= length;
  if (rest.begin == rest.end) unclaimed_.pop_front();
  return chunk;
}

void ParallelLoop::give_back(Chunk rest) {
  const std::scoped_lock lock(mutex_);
  const auto later = std::ranges::find_if(unclaimed_, [&](const Chunk& other) { return other.begin > rest.begin; });
  const Chunk& added = *unclaimed_.insert(later, std::move(rest));
  unclaimed_positions_ += added.end - added.begin;
}

bool ParallelLoop::is_cut_off(const Chunk& chunk) const noexcept {
  if (token_.stop_requested()) return true;
  if (wants_sharing_.load()) return exact_now() - chunk.claimed_at > 3 * chunk_time;
  return coarse_now() != chunk.claimed_coarsely_at;
}

void ParallelLoop::fail(std::exception_ptr failure) noexcept {
  std::unique_lock lock(mutex_);
  if (!failure_) failure_ = std::move(failure);
  lock.unlock();
  stop_.request_stop();
  wants_sharing_.store(true);
}

void ParallelLoop::cancel() noexcept { fail(cancellation_of("Pool::map, reduce or for_each_chunk")); }

void ParallelLoop::run_chunks(std::int64_t submitted_at) try {
  constexpr std::size_t fastest_growth = 4;
  constexpr std::size_t longest_chunk = std::size_t{1} << 20U;

  const std::int64_t began = exact_now();
  // Behind a long queue, a millisecond in each pass would be no share at all.
  const std::int64_t stint = std::min((began - submitted_at) / 4, longest_stint);
  std::int64_t now = began;
  std::size_t length = chunk_length_.load();
  while (std::optional<Chunk> chunk = claim(length)) {
    chunk->claimed_at = now;
    chunk->claimed_coarsely_at = coarse_now();
    const std::size_t reached = process(*chunk);
    now = exact_now();
    const std::int64_t took = std::max<std::int64_t>(1, now - chunk->claimed_at);
    const std::size_t suitable = took > 3 * chunk_time ? 1 : (reached - chunk->begin) * chunk_time / took;
    length = std::clamp<std::size_t>(suitable, 1, std::min(fastest_growth * length, longest_chunk));
    if (reached != chunk->end) {
      chunk->begin = reached;
      give_back(*std::move(chunk));
      if (token_.stop_requested() || wants_sharing_.exchange(false))
        break;  // so that the calling loop sends runners to the idle workers
    }
    if (current_loop->is_ending()) break;
    if (now - began >= least_stint && this_pool_thread.server->is_wanted_for_a_job(now - began >= stint)) break;
    if (now - began >= loop_patience && JobServer::is_wanted_by_the_loop()) break;
  }
  chunk_length_.store(length);
  current_loop->expects_work_until = now + std::min(spin_around_a_call, 4 * (now - began));
} catch (...) {
  fail(std::current_exception());
}

Promise<void> ParallelLoop::run_one() {
  try {
    const std::optional<Chunk> chunk = claim(1);
    if (!chunk) co_return;
    const std::int64_t began = exact_now();
    Promise<void> running = process_one(*chunk);
    chunk_length_.store(queued_coroutines_time / std::max<std::int64_t>(1, exact_now() - began));
    co_await std::move(running);
  } catch (...) {
    fail(std::current_exception());
  }
}

// The calling loop's side.
class ParallelLoop::Driver : public Counted {
 public:
  Driver(std::shared_ptr<ParallelLoop> loop, const Pool& pool, Site site)
      : loop_(std::move(loop)), pool_(pool), site_(site) {
    loop_->workers_ = pool.workers();
  }

  ~Driver() override {
    if (pinned_) pinned_->unpin();
  }

  Promise<void> drive(Callback<bool()>& read_block) {
    // Work that is all here has been submitted, and so outlasts the pool's close.
    const bool is_whole = !read_block;
    bool has_begun = false;
    current_loop->expects_work_until = exact_now() + spin_around_a_call;
    while (!loop_->token_.stop_requested()) {
      // The block after next would only take up memory.
      const bool reads = read_block && (unclaimed_blocks() < 2 || unclaimed_positions() < most_runners());
      if (reads && !read_block()) read_block.reset();
      const bool has_room = start_runners(is_whole && std::exchange(has_begun, true));
      if (reads && read_block) {
        co_await yield();
      } else if (runners_ != 0) {
        // Nothing tells of a runner that has started and suspended.
        const Timer look_again =
            has_held_back_ ? set_timeout([self = Ref(*this)] { self->wake(); }, std::chrono::milliseconds(1)) : Timer();
        co_await a_runners_return();
        look_again.cancel();
      } else if (!has_room) {
        co_await sleep_for(std::chrono::milliseconds(1));  // other callers fill the queue
      } else if (!read_block && unclaimed_positions() == 0) {
        loop_->is_complete_ = !loop_->token_.stop_requested();
        break;
      }
    }
  }

  Promise<void> a_runners_return() {
    auto [promise, resolver] = make_promise();
    wake_ = std::move(resolver);
    return std::move(promise);
  }

  [[nodiscard]] bool has_runners() const noexcept { return runners_ != 0; }

 private:
  [[nodiscard]] std::size_t most_runners() const noexcept { return loop_->workers_ * (loop_->suspends_ ? 128 : 1); }
  [[nodiscard]] std::size_t unclaimed_blocks() const {
    const std::scoped_lock lock(loop_->mutex_);
    return loop_->unclaimed_.size();
  }
  [[nodiscard]] std::size_t unclaimed_positions() const {
    const std::scoped_lock lock(loop_->mutex_);
    return loop_->unclaimed_positions_;
  }

  // False if the pool's queue is full.
  bool start_runners(bool continues) {
    const std::size_t unclaimed = unclaimed_positions();
    std::size_t wanted = std::min(most_runners(), runners_ + unclaimed);
    if (loop_->suspends_) {
      // Enough are queued to keep the workers fed, and few enough to let other jobs in between.
      const std::size_t unfinished = loop_->added_positions_ - finished_runners_;
      const std::size_t most_queued = loop_->workers_ * std::max<std::size_t>(2, loop_->chunk_length_.load());
      wanted = std::min(most_runners(), unfinished);
      const std::size_t allowed = unfinished - std::min(unfinished, unclaimed) + most_queued;
      has_held_back_ = allowed < wanted;
      wanted = std::min(wanted, allowed);
    }
    while (runners_ < wanted) {
      PoolClient& client = PoolClient::of(owner_of(pool_));
      if (!pinned_) (pinned_ = Ref(client))->pin();
      const PoolClient::Admission admission = client.admit(continues);
      if (admission == PoolClient::Admission::queue_full) return false;
      if (admission == PoolClient::Admission::refused) std::rethrow_exception(client.failure_for(admission));
      const auto submit = [&](auto function, auto... args) {
        return PromiseAccess::unwrap(client.submit(site_, nullptr, loop_->token_, function, loop_, args...),
                                     "Pool::map");
      };
      start_and_react<void>(
          [&] {
            return loop_->suspends_ ? submit(&ParallelLoop::run_one) : submit(&ParallelLoop::run_chunks, exact_now());
          },
          [self = Ref(*this)](State<void>& runner) { self->on_return(runner); });
      ++runners_;
    }
    return true;
  }

  void on_return(State<void>& runner) {
    --runners_;
    ++finished_runners_;
    if (runner.is_rejected() && !loop_->token_.stop_requested()) loop_->fail(runner.error());
    wake();
  }

  void wake() {
    if (wake_) std::exchange(wake_, std::nullopt)->resolve();
  }

  std::shared_ptr<ParallelLoop> loop_;
  const Pool& pool_;
  Site site_;
  Ref<PoolClient> pinned_;
  bool has_held_back_ = false;
  std::size_t runners_ = 0;
  std::size_t finished_runners_ = 0;
  std::optional<Resolver<void>> wake_;
};

// `pool` keeps the pool open.
Promise<void> ParallelLoop::run(std::shared_ptr<ParallelLoop> loop, Pool pool, Site site, Callback<bool()> read_block,
                                std::stop_token token) {
  const auto cancel = std::bind_front(&ParallelLoop::cancel, loop.get());
  const std::stop_callback on_stop(token, cancel);
  const std::stop_callback on_loop_end(this_stop_token(), cancel);
  const auto driver = make_ref<Driver>(loop, pool, site);
  if (const Result<void> driven = co_await driver->drive(read_block).settled(); !driven) loop->fail(driven.error());
  while (driver->has_runners()) co_await driver->a_runners_return();
  current_loop->expects_work_until = 0;
  if (loop->is_complete_) co_return;
  add_to_trail(loop->failure_, {.kind = TrailEntry::Kind::remote_call, .site = site});
  std::rethrow_exception(loop->failure_);  // it is set before the stop, and never again
}

}  // namespace rondo::detail
