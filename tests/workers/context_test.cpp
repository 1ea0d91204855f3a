#include <rondo/context.hpp>
#include <rondo/loop_thread.hpp>

#include "helpers.hpp"

namespace rondo::testing {
namespace {

const Context<int> job_tag;

int tag_or_zero() { return job_tag.get() != nullptr ? *job_tag.get() : 0; }
int tag_for(int /*element*/) { return tag_or_zero(); }

Promise<int> tag_of_a_nested_job() {
  co_await yield();
  co_return co_await offload(tag_or_zero);
}

Promise<void> expect_tag_in_every_job(Pool pool, LoopHandle other, int tag) {
  const std::stop_source stop;
  EXPECT_EQ(co_await pool.run(tag_or_zero), tag);
  EXPECT_EQ(co_await pool.run(stop.get_token(), tag_or_zero), tag);
  EXPECT_EQ(co_await pool.run({.priority = Priority::low, .key = 1}, tag_or_zero), tag);
  EXPECT_EQ(co_await pool.run(tag_of_a_nested_job), tag);
  EXPECT_EQ(co_await offload_blocking(tag_or_zero), tag);
  EXPECT_EQ(co_await other.call(tag_or_zero), tag);

  const std::vector<int> elements(100);
  const std::vector<int> tags(elements.size(), tag);
  EXPECT_EQ(co_await pool.map(elements, tag_for), tags);
  EXPECT_EQ(co_await pool.map(elements, [](int) { return tag_of_a_nested_job(); }), tags);
  EXPECT_EQ(co_await pool.reduce(elements, 0, tag_for, std::plus()), 100 * tag);
  const auto fill = [](std::span<int> chunk, std::size_t) { std::ranges::fill(chunk, tag_or_zero()); };
  EXPECT_EQ(co_await pool.for_each_chunk(elements, 7, fill), tags);

  auto [input, piped] = make_channel<int, void>();
  auto output = pool.pipe(std::move(piped), tag_for);
  input.post(1);
  EXPECT_EQ(co_await output.receive(), tag);

  const KeepAlive hold = keep_alive();
  auto [posted, resolver] = make_promise<int>();
  other.post([home = this_loop(), &resolver] { home.post([&resolver] { resolver.resolve(tag_or_zero()); }); });
  EXPECT_EQ(co_await posted, tag);
}

TEST(ContextAcrossLoops, CrossesWithEveryKindOfJobAndStaysWithNone) {
  const LoopThread other;
  block_on([&] {
    const Pool pool({.workers = 2});
    return all(job_tag.run(1, expect_tag_in_every_job, pool, other.handle(), 1),
               expect_tag_in_every_job(pool, other.handle(), 0),
               job_tag.run(2, expect_tag_in_every_job, pool, other.handle(), 2));
  });
}

TEST(ContextAcrossLoops, AListenerHasItsOwnAndNotTheSenders) {
  std::vector<int> seen;
  run([&] {
    auto worker = job_tag.run(1, [] {
      return start_worker<int, int>([](Port<int, int>& parent) {
        const int inherited = tag_or_zero();
        job_tag.run(2, [&] { parent.post(inherited); });
      });
    });
    worker.then([&](const auto& started) {
      job_tag.run(3, [&] { started.on_message([&](int inherited) { seen = {inherited, tag_or_zero()}; }); });
      job_tag.run(4, [&] { started.on_exit([&](int) { seen.push_back(tag_or_zero()); }); });
    });
  });
  EXPECT_EQ(seen, (std::vector{0, 3, 4}));
}

}  // namespace
}  // namespace rondo::testing
