// Pool::map: a window of jobs that slides over a range.
#pragma once

#include <chrono>
#include <cstddef>
#include <iterator>
#include <memory>
#include <optional>
#include <rondo/combinators.hpp>
#include <rondo/detail/pool_client.hpp>
#include <rondo/timers.hpp>
#include <type_traits>
#include <utility>
#include <vector>

namespace rondo::detail {

template <class T>
using MapResult = std::conditional_t<std::is_void_v<T>, void, std::vector<Stored<T>>>;

// The jobs of one map that are out, and what has come back.
template <class T>
struct MapProgress : Counted {
  void finish_job(std::size_t index, State<T>& job) {
    try {
      if (job.is_rejected()) std::rethrow_exception(job.error());
      results.put(index, job.take());
    } catch (...) {
      if (!failure) failure = std::current_exception();
    }
    if (--out == wake_at && wake) std::exchange(wake, std::nullopt)->resolve();
  }

  // Requires that more than `jobs` are out.
  Promise<void> down_to(std::size_t jobs) {
    auto [promise, resolver] = make_promise();
    wake = std::move(resolver);
    wake_at = jobs;
    return std::move(promise);
  }

  Slots<MapResult<T>> results;
  std::exception_ptr failure;
  std::size_t out = 0;
  std::size_t wake_at = 0;
  std::optional<Resolver<void>> wake;
};

// Elements are moved out of a container that the map owns, and copied out of a view.
template <class Range>
using MapElement = std::iter_value_t<decltype(std::begin(std::declval<Range&>()))>;

template <class Range, class Iterator>
MapElement<Range> take_element(Iterator& position) {
  if constexpr (std::ranges::enable_view<Range> || std::ranges::enable_borrowed_range<Range>) {
    return *position;
  } else {
    return std::move(*position);
  }
}

// g++ warns of this coroutine's own frame whenever F is a lambda in a file-local function.
#pragma GCC diagnostic push
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wsubobject-linkage"
#endif

// `pool` keeps the pool open.
template <class Handle, class Range, class F, class T = RemoteResult<F, MapElement<Range>>>
Promise<MapResult<T>> map_on_pool(Handle pool, std::shared_ptr<PoolThreads> threads, Range range, F function,
                                  std::stop_token token) {
  // Wide enough to keep the workers fed with tiny jobs, and narrow enough to let other callers' jobs in between.
  constexpr std::size_t jobs_out_per_worker = 128;
  const std::size_t window = jobs_out_per_worker * pool.workers();
  const auto progress = make_ref<MapProgress<T>>();
  std::size_t submitted = 0;

  for (auto position = std::begin(range); position != std::end(range) && !progress->failure;) {
    PoolClient& client = PoolClient::of(threads);
    const auto admission = progress->out < window ? client.admit() : PoolClient::Admission::queue_full;
    if (admission == PoolClient::Admission::granted) {
      const std::size_t index = submitted++;
      progress->results.expect(submitted);
      start_and_react<T>(
          [&] {
            return PromiseAccess::unwrap(client.submit(token, function, take_element<Range>(position)), "Pool::map");
          },
          [progress, index](State<T>& job) { progress->finish_job(index, job); });
      ++progress->out;
      ++position;
    } else if (admission == PoolClient::Admission::refused) {
      progress->failure = client.failure_for(admission);
    } else if (progress->out != 0) {
      // A full window is refilled in batches. A full queue may be short, and is refilled at once.
      co_await progress->down_to(progress->out == window ? window - (window / 4) : progress->out - 1);
    } else {
      co_await sleep_for(std::chrono::milliseconds(1), token);  // other callers fill the queue
    }
  }
  if (progress->out != 0) co_await progress->down_to(0);
  if (progress->failure) std::rethrow_exception(progress->failure);
  if constexpr (!std::is_void_v<T>) co_return progress->results.take();
}

#pragma GCC diagnostic pop

}  // namespace rondo::detail
