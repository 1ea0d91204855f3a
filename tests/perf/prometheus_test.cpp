#include <ranges>
#include <rondo/rondo.hpp>
#include <set>
#include <sstream>

#include "support/support.hpp"

namespace rondo::testing {
namespace {

TEST(Prometheus, PrintsCountersAndCumulativeHistogramsInSeconds) {
  perf::Metrics figures{.loops = {{}}, .pools = {{}}};
  figures.loops[0].name = "web";
  figures.loops[0].callbacks[static_cast<std::size_t>(Phase::poll)] = 12;
  figures.loops[0].timing = {.busy = 1500ms, .idle = 20s, .delay = {.sum = 12'001ns}};
  for (const auto delay : {50ns, 2'000ns, 2'001ns, 3'000ns, 4'950ns}) {
    ++figures.loops[0].timing->delay.buckets.at(perf::Histogram::bucket_of(delay));
  }
  figures.pools[0].name = "jobs";
  figures.pools[0].queued = 9;
  const std::string text = perf::prometheus_text(figures);
  for (const std::string line : {
           R"(# TYPE rondo_loop_callbacks_total counter)",
           R"(rondo_loop_callbacks_total{loop="web",index="0",phase="poll"} 12)",
           R"(rondo_loop_busy_seconds_total{loop="web",index="0"} 1.5)",
           R"(rondo_loop_idle_seconds_total{loop="web",index="0"} 20)",
           R"(rondo_loop_delay_seconds_bucket{loop="web",index="0",le="0.000002"} 2)",
           R"(rondo_loop_delay_seconds_bucket{loop="web",index="0",le="0.000005"} 5)",
           R"(rondo_loop_delay_seconds_bucket{loop="web",index="0",le="+Inf"} 5)",
           R"(rondo_loop_delay_seconds_sum{loop="web",index="0"} 0.000012001)",
           R"(rondo_loop_delay_seconds_count{loop="web",index="0"} 5)",
           R"(rondo_pool_queued_jobs{pool="jobs",index="0"} 9)",
       }) {
    EXPECT_TRUE(mentions(text, '\n' + line + '\n')) << line;
  }
  EXPECT_FALSE(mentions(text, "allocated_bytes") || mentions(text, "wait_seconds"));
  EXPECT_EQ(std::ranges::distance(std::views::split(text, std::string_view("_bucket{"))) - 1, 23);
}

TEST(Prometheus, NamesStayText) {
  const auto label_for = [](const std::string& name) {
    perf::Metrics figures{.loops = {{}}, .pools = {}};
    figures.loops[0].name = name;
    const std::string text = perf::prometheus_text(figures);
    const std::size_t start = text.find("{loop=\"") + 7;
    return text.substr(start, text.find("\",index") - start);
  };
  EXPECT_EQ(label_for("a\"} 1\nb\\"), R"(a\"} 1\nb\\)");
  EXPECT_EQ(label_for("é€😀"), "é€😀");
  EXPECT_EQ(label_for("cut \xE2\x82"), "cut \uFFFD\uFFFD");
  EXPECT_EQ(label_for("overlong \xC0\xA2"), "overlong \uFFFD\uFFFD");
  EXPECT_EQ(label_for("surrogate \xED\xA0\x80"), "surrogate \uFFFD\uFFFD\uFFFD");
}

TEST(Prometheus, NamesakesGiveDistinctSeriesUnderOneHeading) {
  const LoopThread first({.name = "same"});
  const LoopThread second({.name = "same"});
  const Pool one(PoolOptions{.workers = 1});
  const Pool other(PoolOptions{.workers = 1});
  std::istringstream text(perf::prometheus_text());
  std::set<std::string> seen;
  std::string family;
  for (std::string line; std::getline(text, line);) {
    EXPECT_TRUE(seen.insert(line.substr(0, line.rfind(' '))).second) << line;
    if (line.starts_with("# TYPE ")) family = line.substr(7, line.rfind(' ') - 7);
    EXPECT_TRUE(line.starts_with('#') || line.starts_with(family)) << line;
  }
  EXPECT_TRUE(seen.contains(R"(rondo_loop_turns_total{loop="same",index="1"})"));
  EXPECT_TRUE(seen.contains(R"(rondo_pool_workers{pool="pool",index="1"})"));
}

}  // namespace
}  // namespace rondo::testing
