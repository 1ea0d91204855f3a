// Pool::map, reduce and for_each_chunk: an input, a function and a kind of results, put together as a parallel loop.
#pragma once

#include <cstddef>
#include <memory>
#include <rondo/detail/linkage.hpp>
#include <rondo/detail/loop_inputs.hpp>
#include <rondo/detail/loop_results.hpp>
#include <rondo/detail/remote_call.hpp>
#include <stop_token>
#include <tuple>
#include <type_traits>
#include <utility>

namespace rondo::detail {

// The user's function, and the arguments that all its calls share.
template <class F, class... Args>
struct SharedCall {
  static_assert((require_no_captures<F>(), require_sendable<Args...>(), true));
  static_assert(
      (Sendable<std::shared_ptr<const Args>> && ...),
      "rondo: all the workers use these arguments at once, so each must be safe to share as a const reference");

  // `own` is the worker's copy of the function.
  template <class... Leading>
  RONDO_ALWAYS_INLINE auto operator()(F& own, const std::stop_token& token, std::tuple<Leading...>& leading) const
      -> RemoteReturn<F, Leading..., const Args...> {
    return std::apply(
        [&](Leading&... first) {
          return std::apply([&](const Args&... rest) { return invoke_remote(own, token, first..., rest...); }, args);
        },
        leading);
  }

  F function;
  std::tuple<Args...> args;
};

template <class Block, class Call>
using CallReturn = std::invoke_result_t<const Call&, decltype(Call::function)&, const std::stop_token&,
                                        decltype(Block::at(std::declval<typename Block::Storage&>(), 0))&>;

template <class Block, class Call, class Results>
class LoopOver final : public ParallelLoop {
  static constexpr bool suspends = is_promise<CallReturn<Block, Call>>;

 public:
  template <class... ResultsArgs>
  explicit LoopOver(Call call, ResultsArgs&&... for_results)
      : ParallelLoop(suspends), results{std::forward<ResultsArgs>(for_results)...}, call_(std::move(call)) {}

  Results results;

 private:
  static auto& storage_of(const Chunk& chunk) { return *static_cast<Block::Storage*>(chunk.storage.get()); }

  std::size_t process([[maybe_unused]] const Chunk& chunk) override {
    if constexpr (suspends) {
      std::unreachable();
    } else {
      auto function = call_.function;
      auto& storage = storage_of(chunk);
      auto piece = results.open(chunk.end - chunk.begin);
      const std::size_t reached = walk(chunk, [&](std::size_t index) {
        auto leading = Block::at(storage, index);
        results.add(piece, index, invoke_for_value(call_, function, token(), leading));
      });
      results.close(chunk.begin, reached, std::move(piece));
      return reached;
    }
  }

  Promise<void> process_one([[maybe_unused]] const Chunk& chunk) override {
    if constexpr (suspends) {
      const std::size_t index = chunk.begin - chunk.first_in_storage;
      auto start = [this, keep = shared_from_this(), function = call_.function,
                    leading = Block::at(storage_of(chunk), index)] mutable {
        return call_(function, token(), leading);
      };
      auto running = call_and_keep(std::move(start));
      running.mark_handled();  // also if there is no memory to follow it
      return std::move(running).then([this, index, position = chunk.begin](auto... value) {
        auto piece = results.open(1);
        results.add(piece, index, Stored<Awaited<CallReturn<Block, Call>>>(std::move(value)...));
        results.close(position, position + 1, std::move(piece));
      });
    } else {
      std::unreachable();
    }
  }

  const Call call_;
};

// Calls body(token, SharedCall). The token is the last of `args`, if that is one.
template <class F, class... Args>
auto with_shared_call(auto body, F function, Args... args) {
  using Last = std::tuple_element_t<sizeof...(Args), std::tuple<F, Args...>>;
  if constexpr (std::is_same_v<Last, std::stop_token>) {
    std::tuple<Args&...> all(args...);
    return [&]<std::size_t... Index>(std::index_sequence<Index...>) {
      using Call = SharedCall<F, std::tuple_element_t<Index, std::tuple<Args...>>...>;
      return body(std::get<sizeof...(Index)>(all), Call{std::move(function), {std::move(std::get<Index>(all))...}});
    }(std::make_index_sequence<sizeof...(Args) - 1>());
  } else {
    return with_shared_call(body, std::move(function), std::move(args)..., std::stop_token());
  }
}

template <class Loop>
auto results_of(const std::shared_ptr<Loop>& loop, const auto& pool, Callback<bool()> read_block,
                const std::stop_token& token) {
  const Promise<void> running = ParallelLoop::run(loop, pool.object, pool.site, std::move(read_block), token);
  running.mark_handled();  // also if there is no memory to follow it
  return running.then([loop] { return loop->results.take(); });
}

template <class Loop, class Range>
auto run_over(const std::shared_ptr<Loop>& loop, const auto& pool, std::shared_ptr<Range> range,
              const std::stop_token& token) {
  require_sendable<ElementOf<Range>>();
  if constexpr (goes_whole<Range>) {
    if constexpr (requires(const ElementOf<Range>& element) { check_departure(element); }) {
      for (const auto& element : *range) require_free_to_leave(element);
    }
    const auto count = static_cast<std::size_t>(std::ranges::size(*range));
    loop->add_block(std::move(range), count);
    return results_of(loop, pool, {}, token);
  } else {
    auto reader = std::make_unique<BlockReader<Range>>(std::move(*range));
    return results_of(
        loop, pool, [&into = *loop, reader = std::move(reader)] { return reader->read_into(into); }, token);
  }
}

template <class Range, class Call>
auto map_on(const auto& pool, Range input, Call call, const std::stop_token& token) {
  using Block = BlockFor<Range>;
  using T = Awaited<CallReturn<Block, Call>>;
  require_sendable<T>();
  auto range = std::make_shared<Range>(std::move(input));
  if constexpr (std::is_void_v<T>) {
    return run_over(ParallelLoop::make<LoopOver<Block, Call, NoResults>>(std::move(call)), pool, std::move(range),
                    token);
  } else if constexpr (std::is_same_v<Range, std::vector<T>> && std::is_move_assignable_v<T> &&
                       !std::is_same_v<T, bool>) {
    const auto loop = ParallelLoop::make<LoopOver<Block, Call, ResultsInPlace<T>>>(std::move(call));
    loop->results.elements = range;
    return run_over(loop, pool, std::move(range), token);
  } else {
    std::size_t expected = 0;
    if constexpr (std::ranges::sized_range<Range>) expected = static_cast<std::size_t>(std::ranges::size(*range));
    const auto loop = ParallelLoop::make<LoopOver<Block, Call, CollectedResults<T>>>(std::move(call), expected);
    return run_over(loop, pool, std::move(range), token);
  }
}

template <class Range, class T, class Call, class Combine>
Promise<T> reduce_on(const auto& pool, Range input, T initial, Call call, Combine combine,
                     const std::stop_token& token) {
  require_no_captures<Combine>();
  require_sendable<T>();
  static_assert(Spawnable<Combine, T, T>, "rondo: reduce's combine takes two values of the type of `initial`");
  using Loop = LoopOver<BlockFor<Range>, Call, ReducedResults<T, Combine>>;
  return run_over(ParallelLoop::make<Loop>(std::move(call), std::move(initial), std::move(combine)), pool,
                  std::make_shared<Range>(std::move(input)), token);
}

template <class T, class Call>
Promise<std::vector<T>> for_each_chunk_on(const auto& pool, std::vector<T> elements, std::size_t size, Call call,
                                          const std::stop_token& token) {
  require_sendable<T>();
  static_assert(!std::is_same_v<T, bool>, "rondo: a std::vector<bool> has no spans; use a vector of char");
  if (size == 0)
    throw Error(std::errc::invalid_argument, "Pool::for_each_chunk: the size of a chunk must be at least 1");
  const std::size_t chunks = elements.empty() ? 0 : 1 + ((elements.size() - 1) / size);
  const auto storage = std::make_shared<typename SpanBlock<T>::Storage>(std::move(elements), size);
  const auto loop = ParallelLoop::make<LoopOver<SpanBlock<T>, Call, SameVector<T>>>(std::move(call));
  loop->results.elements = {storage, &storage->elements};
  loop->add_block(storage, chunks);
  return results_of(loop, pool, {}, token);
}

}  // namespace rondo::detail
