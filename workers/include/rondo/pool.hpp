// Pools of workers for CPU work. Each worker is a loop on its own thread, and none is one of libuv's I/O threads.
#pragma once

#include <cstddef>
#include <functional>
#include <iterator>
#include <memory>
#include <rondo/detail/pool_client.hpp>
#include <rondo/detail/pool_map.hpp>
#include <rondo/loop_handle.hpp>
#include <rondo/pool_options.hpp>
#include <rondo/promise.hpp>
#include <stop_token>
#include <utility>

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
  template <detail::NotStopToken F, class... Args>
  auto run(F&& function, Args&&... args) const {
    return run(std::stop_token(), std::forward<F>(function), std::forward<Args>(args)...);
  }

  // Once `token` is stopped, a queued job never starts and rejects with cancelled; a running one settles as it returns.
  // `function` gets the token if it takes one first.
  template <class F, class... Args>
  Promise<detail::RemoteResult<F, Args...>> run(const std::stop_token& token, F&& function, Args&&... args) const {
    detail::PoolClient& client = detail::PoolClient::of(threads_);
    if (const auto admission = client.admit(); admission != detail::PoolClient::Admission::granted) [[unlikely]] {
      return rejected<detail::RemoteResult<F, Args...>>(client.failure_for(admission));
    }
    return client.submit(token, std::forward<F>(function), std::forward<Args>(args)...);
  }

  // function(element) for each element, with the results in order. It takes the range over, waits for room in the
  // queue rather than fail, and at the first failure starts no more jobs and rejects.
  template <class Range, class F>
    requires requires(Range range) { std::begin(range) != std::end(range); }
  auto map(Range range, F function, std::stop_token token = {}) const {
    return detail::map_on_pool(*this, threads_, std::move(range), std::move(function), std::move(token));
  }

  // Jobs that are waiting for a worker, from all loops.
  [[nodiscard]] std::size_t queued() const;
  [[nodiscard]] std::size_t workers() const noexcept;

  // Takes no more jobs. Resolves when those submitted have finished and the workers have ended.
  Promise<void> close(const std::stop_token& token = {}) const;

  // Copies on purpose, so that no Pool is ever empty.
  Pool(const Pool&) = default;
  Pool& operator=(const Pool&) = default;

 private:
  friend const Pool& default_pool();
  struct Opening;

  void start(PoolOptions options, detail::WorkerInit init);

  std::shared_ptr<detail::PoolThreads> threads_;
  std::shared_ptr<const Opening> keep_open_;
};

// The process's own pool, started on first use, with a worker for each available CPU.
const Pool& default_pool();

// Pool::run on the default pool.
template <class... FunctionAndArgs>
auto offload(FunctionAndArgs&&... function_and_args) {
  return default_pool().run(std::forward<FunctionAndArgs>(function_and_args)...);
}

}  // namespace rondo
