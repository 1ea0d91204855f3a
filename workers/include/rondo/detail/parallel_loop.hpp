// A loop over positions that a pool's workers share out: what map, reduce and for_each_chunk have in common.
//
//  - The calling loop adds the input, in one block or many, and keeps a few jobs, the runners, on the pool.
//  - A runner claims chunks of positions until there are none, or its worker is wanted for something else.
//  - A chunk is sized to take about 100 µs, and to leave most of what remains for the others. So chunks are short at
//    the start and at the end. One that turns out long is cut off, and the rest goes back.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <rondo/detail/linkage.hpp>
#include <rondo/promise.hpp>
#include <rondo/sendable.hpp>
#include <stop_token>

namespace rondo {

class Pool;

namespace detail {

class ParallelLoop : public std::enable_shared_from_this<ParallelLoop>, Pinned {
 public:
  virtual ~ParallelLoop() = default;

  template <class Loop, class... Args>
  static std::shared_ptr<Loop> make(Args&&... args) {
    return {new Loop(std::forward<Args>(args)...), &destroy};
  }

  // Resolves when every position is done. After a failure or a stop, it rejects once no runner is left.
  // read_block() is called on the calling loop to add more input, and gives false after the last. It may be empty.
  static Promise<void> run(std::shared_ptr<ParallelLoop> loop, Pool pool, Site site, Callback<bool()> read_block,
                           std::stop_token token);

  // The next `count` positions. `storage` lives until they are done.
  void add_block(std::shared_ptr<void> storage, std::size_t count);

 protected:
  struct Chunk {
    std::shared_ptr<void> storage;
    std::size_t first_in_storage = 0;  // these three are positions
    std::size_t begin = 0;
    std::size_t end = 0;
    std::int64_t claimed_at = 0;
    std::int64_t claimed_coarsely_at = 0;
  };

  // Each position of a function that `suspends` is a job of its own.
  explicit ParallelLoop(bool suspends) : suspends_(suspends) {}

  // These two run on a worker. process() gives the position that it has reached.
  virtual std::size_t process(const Chunk& chunk) = 0;
  virtual Promise<void> process_one(const Chunk& chunk) = 0;

  // Calls visit(index in storage) for the chunk's positions, until it is cut off. Gives the position reached.
  RONDO_ALWAYS_INLINE std::size_t walk(const Chunk& chunk, auto visit) const {
    constexpr std::size_t stride = 32;  // so that a look at the coarse clock is lost in the cheapest function's time
    const std::size_t end = chunk.end - chunk.first_in_storage;
    std::size_t index = chunk.begin - chunk.first_in_storage;
    do {
      const std::size_t until = std::min(index + stride, end);
      do {
        visit(index++);  // relaxed below: a hint, and is_cut_off() decides
      } while (index != until && !wants_sharing_.load(std::memory_order_relaxed));
    } while (index != end && !is_cut_off(chunk));
    return chunk.first_in_storage + index;
  }

  // Stopped at the first failure too.
  [[nodiscard]] const std::stop_token& token() const noexcept { return token_; }

 private:
  class Driver;

  // A port among the arguments, or the elements that were skipped, passes a failure on.
  static void destroy(ParallelLoop* loop) noexcept;

  void run_chunks(std::int64_t submitted_at);
  Promise<void> run_one();
  std::optional<Chunk> claim(std::size_t most);
  void give_back(Chunk rest);
  [[nodiscard]] bool is_cut_off(const Chunk& chunk) const noexcept;
  void fail(std::exception_ptr failure) noexcept;
  void cancel() noexcept;

  const bool suspends_;
  std::size_t workers_ = 1;
  std::stop_source stop_;
  const std::stop_token token_ = stop_.get_token();
  Atomic<bool> wants_sharing_{false};    // a runner has found nothing to claim, or all are to stop
  Atomic<std::size_t> chunk_length_{1};  // that suited the last runner; of a function that suspends, starts in 2 ms
  bool is_complete_ = false;

  alignas(cache_line) std::mutex mutex_;
  std::list<Chunk> unclaimed_;
  std::size_t unclaimed_positions_ = 0;
  std::size_t added_positions_ = 0;
  std::exception_ptr failure_;
};

}  // namespace detail

// What its workers share is under its mutex, or is checked where the loop is made.
template <>
inline constexpr bool enable_sendable<detail::ParallelLoop> = true;

}  // namespace rondo
