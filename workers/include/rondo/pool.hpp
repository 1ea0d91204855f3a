// Pools of workers for CPU work. Each worker is a loop on its own thread.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <rondo/blocking.hpp>
#include <rondo/detail/pool_client.hpp>
#include <rondo/detail/pool_loops.hpp>
#include <rondo/detail/pool_pipe.hpp>
#include <rondo/loop_handle.hpp>
#include <rondo/pool_options.hpp>
#include <rondo/promise.hpp>
#include <stop_token>
#include <utility>
#include <vector>

namespace rondo {
namespace detail {

// Called on each worker's loop before its first job, and on several threads at once.
using WorkerInit = std::function<Promise<void>()>;

template <class F, class... Args>
WorkerInit make_worker_init(F init, Args... args) {
  require_no_captures<F>();
  require_sendable<Args...>();
  static_assert((Copyable<Args> && ...),
                "rondo: each worker gets its own copy of init's arguments, so they must be copyable");
  return [init, args...] {
    return spawn(init, args...).then([]<class... State>(State&&... state) {
      (emplace_loop_local<std::decay_t<State>>(std::forward<State>(state)), ...);
    });
  };
}

template <class F>
concept NotJobOptions = NotStopToken<F> && !std::same_as<std::decay_t<F>, JobOptions>;

}  // namespace detail

// Any loop may copy and use it. When the last copy goes, the pool closes: what was submitted still finishes.
class Pool {
 public:
  Pool() : Pool(PoolOptions{}) {}
  explicit Pool(PoolOptions options) { start(std::move(options), {}); }

  // Each worker first runs init(args...), which may be a coroutine. What it returns is the worker's state: a job gets
  // it by taking a reference to that type before its arguments, or through loop_local.
  template <class F, class... Args>
  Pool(PoolOptions options, F init, Args... args) {
    start(std::move(options), detail::make_worker_init(std::move(init), std::move(args)...));
  }

  // Runs function(args...), which may be a coroutine, on a worker, and gives its result on the calling loop.
  // It rejects with queue_full or closed, leaving the arguments untouched, if the pool cannot take the job.
  template <detail::NotJobOptions F, class... Args>
  auto run(this detail::UsedAt<Pool> self, F&& function, Args&&... args) {
    return detail::submit_job(self.object.owner_, self.site, nullptr, {}, std::forward<F>(function),
                              std::forward<Args>(args)...);
  }

  // `function` gets the token if it takes one first.
  template <class F, class... Args>
  auto run(this detail::UsedAt<Pool> self, const JobOptions& options, F&& function, Args&&... args) {
    return detail::submit_job(self.object.owner_, self.site, &options, options.token, std::forward<F>(function),
                              std::forward<Args>(args)...);
  }
  template <std::same_as<std::stop_token> Token, class F, class... Args>
  auto run(this detail::UsedAt<Pool> self, const Token& token, F&& function, Args&&... args) {
    return detail::submit_job(self.object.owner_, self.site, nullptr, token, std::forward<F>(function),
                              std::forward<Args>(args)...);
  }

  // The next three share a range out among the workers. They take it over, wait for room in the queue rather than
  // fail, and stop at the first failure. All calls share `args`, as const references. The last may be a stop token.

  // function(element, args...) for each element, with the results in order.
  template <detail::Iterable Range, class F, class... Args>
  auto map(this detail::UsedAt<Pool> self, Range range, F function, Args... args) {
    return detail::with_shared_call(
        [&](const std::stop_token& token, auto call) {
          return detail::map_on(self, std::move(range), std::move(call), token);
        },
        std::move(function), std::move(args)...);
  }
  // So that the token may be given as {}.
  template <detail::Iterable Range, class F>
  auto map(this detail::UsedAt<Pool> self, Range range, F function, std::stop_token token) {
    return detail::map_on(self, std::move(range), detail::SharedCall<F>{std::move(function), {}}, token);
  }

  // Folds `initial` and each function(element, args...) with combine(T, T), in order but in any grouping.
  template <detail::Iterable Range, class T, class F, class Combine, class... Args>
  Promise<T> reduce(this detail::UsedAt<Pool> self, Range range, T initial, F function, Combine combine, Args... args) {
    return detail::with_shared_call(
        [&](const std::stop_token& token, auto call) {
          return detail::reduce_on(self, std::move(range), std::move(initial), std::move(call), std::move(combine),
                                   token);
        },
        std::move(function), std::move(args)...);
  }

  // function(span, offset, args...) for each `size` elements, and for the rest. It gives the same buffer back.
  template <class T, class F, class... Args>
  Promise<std::vector<T>> for_each_chunk(this detail::UsedAt<Pool> self, std::vector<T> elements, std::size_t size,
                                         F function, Args... args) {
    return detail::with_shared_call(
        [&](const std::stop_token& token, auto call) {
          return detail::for_each_chunk_on(self, std::move(elements), size, std::move(call), token);
        },
        std::move(function), std::move(args)...);
  }

  // A port with function(message) for each message of `input`, in order. The calling loop drives it.
  template <class In, class F>
  auto pipe(Port<void, In> input, F function, const std::stop_token& token = {},
            detail::Site site = detail::Site::current()) const {
    return detail::pipe_on(*this, site, std::move(input), std::move(function), token);
  }

  // Jobs that are waiting for a worker, from all loops.
  [[nodiscard]] std::size_t queued() const;
  [[nodiscard]] std::size_t workers() const noexcept { return workers_; }

  // Takes no more jobs. Resolves when those submitted have finished and the workers have ended.
  Promise<void> close(const std::stop_token& token = {}) const;

  // Copies on purpose, so that no Pool is ever empty.
  Pool(const Pool&) = default;
  Pool& operator=(const Pool&) = default;

 private:
  friend const std::shared_ptr<detail::PoolOwner>& owner_of(const Pool& pool) noexcept { return pool.owner_; }
  struct Opening;

  void start(PoolOptions options, detail::WorkerInit init);

  std::shared_ptr<detail::PoolOwner> owner_;
  std::shared_ptr<const Opening> keep_open_;
  std::size_t workers_ = 0;
};

// The process's own pool, started on first use, with a worker for each available CPU.
const Pool& default_pool();

namespace detail {

struct Offload {
  template <NotJobOptions F, class... Args>
  auto operator()(this UsedAt<Offload> self, F&& function, Args&&... args) {
    return submit_job(owner_of(default_pool()), self.site, nullptr, {}, std::forward<F>(function),
                      std::forward<Args>(args)...);
  }
  template <class F, class... Args>
  auto operator()(this UsedAt<Offload> self, const JobOptions& options, F&& function, Args&&... args) {
    return submit_job(owner_of(default_pool()), self.site, &options, options.token, std::forward<F>(function),
                      std::forward<Args>(args)...);
  }
  template <std::same_as<std::stop_token> Token, class F, class... Args>
  auto operator()(this UsedAt<Offload> self, const Token& token, F&& function, Args&&... args) {
    return submit_job(owner_of(default_pool()), self.site, nullptr, token, std::forward<F>(function),
                      std::forward<Args>(args)...);
  }
};

}  // namespace detail

// Pool::run on the default pool. It is an object, so that it can know its caller's line.
inline constexpr detail::Offload offload;

}  // namespace rondo
