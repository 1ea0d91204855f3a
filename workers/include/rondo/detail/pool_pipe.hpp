// Pool::pipe: a window of jobs between two ports.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <exception>
#include <memory>
#include <optional>
#include <rondo/detail/pool_client.hpp>
#include <rondo/port.hpp>
#include <rondo/timers.hpp>
#include <stop_token>
#include <utility>
#include <vector>

// g++ warns of these coroutines' own frames whenever F is a lambda in a file-local function.
#pragma GCC diagnostic push
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wsubobject-linkage"
#endif

namespace rondo::detail {

template <class Out>
struct PipeOutput : Counted {
  // The first failure comes after the results that were sent, and ends all that still waits.
  void end(std::exception_ptr failure) {
    port.close(std::move(failure));
    stop.request_stop();
  }

  Port<Out, void> port;
  std::stop_source stop;
};

// Sends the job's result after the one before it. It never rejects.
template <class Out>
Promise<void> send_in_turn(Ref<PipeOutput<Out>> output, Promise<void> previous, Promise<Out> job) {
  try {
    co_await std::move(previous);
    Result<Out> result = co_await std::move(job).settled();
    if (!result) co_return output->end(result.error());
    co_await output->port.send(*std::move(result));
  } catch (...) {
    output->end(std::current_exception());
  }
}

// Submits a job for each message. `latest` resolves once all their results have been sent.
template <class Handle, class In, class Out, class F>
Promise<void> feed_pipe(const Handle& pool, Site site, const Port<void, In>& input, const Ref<PipeOutput<Out>>& output,
                        const F& function, Promise<void>& latest) {
  const std::stop_token ended = output->stop.get_token();
  latest = resolved();
  std::vector window(std::clamp(PortAccess::core(input).capacity(), 2 * pool.workers(), 32 * pool.workers()), latest);
  for (std::size_t count = 0;; ++count) {
    Promise<void>& slot = window[count % window.size()];
    co_await slot;
    std::optional<Stored<In>> message = co_await input.receive(ended);
    if (!message) break;
    PoolClient::Admission admission = PoolClient::of(owner_of(pool)).admit();
    while (admission == PoolClient::Admission::queue_full) {
      co_await sleep_for(std::chrono::milliseconds(1), ended);
      admission = PoolClient::of(owner_of(pool)).admit();
    }
    PoolClient& client = PoolClient::of(owner_of(pool));
    if (admission == PoolClient::Admission::refused) std::rethrow_exception(client.failure_for(admission));
    Promise<Out> job = client.submit(site, nullptr, ended, function, *std::move(message));
    job.mark_handled();  // also if it fails before its turn
    latest = slot = send_in_turn(output, latest, std::move(job));
  }
}

// `pool` keeps the pool open.
template <class Handle, class In, class Out, class F>
Promise<void> run_pipe(Handle pool, Site site, Port<void, In> input, Ref<PipeOutput<Out>> output, F function,
                       std::stop_token token) {
  Promise<void> feeding;
  Promise<void> latest;
  StopWatcher watcher;
  std::exception_ptr failure = [&]() -> std::exception_ptr {
    try {
      watcher.watch(token, [&output] { output->end(cancellation_of("Pool::pipe")); });
      output->port.on_close([stop = output->stop] { stop.request_stop(); });
      feeding = feed_pipe(pool, site, input, output, function, latest);
      return nullptr;
    } catch (...) {
      return std::current_exception();
    }
  }();
  if (!failure) failure = (co_await std::move(feeding).settled()).error();
  input.close();
  if (latest.valid()) co_await latest;
  output->end(failure);
}

template <class In, class F, class Out = RemoteResult<F, Stored<In>>>
Port<void, Out> pipe_on(const auto& pool, Site site, Port<void, In> input, F function, const std::stop_token& token) {
  require_loop("Pool::pipe");
  PortAccess::core(input).bind("Pool::pipe", site);
  auto [results, reader] = make_channel<Out, void>({.capacity = PortAccess::core(input).capacity()});
  PortAccess::core(results).require_explicit_close();
  const auto output = make_ref<PipeOutput<Out>>();
  output->port = std::move(results);
  run_pipe(pool, site, std::move(input), output, std::move(function), token);
  return std::move(reader);
}

}  // namespace rondo::detail

#pragma GCC diagnostic pop
