#include <algorithm>
#include <rondo/perf/metrics.hpp>

#include "text.hpp"

namespace rondo::perf {
namespace {

struct Family {
  const char* name;
  const char* type;
  const char* help;
};

std::string label_value(std::string_view text) {
  std::string escaped;
  for (const char byte : detail::valid_utf8(text)) {
    if (byte == '\\' || byte == '"' || byte == '\n') escaped += '\\';
    escaped += byte == '\n' ? 'n' : byte;
  }
  return escaped;
}

std::string in_seconds(std::chrono::nanoseconds time) { return detail::decimal(time.count(), 9); }

// Each bound costs a series, so only 1, 2, 5, 10 µs and so on up to 10 s are printed.
bool is_exposed(std::chrono::nanoseconds bound) noexcept {
  if (bound < std::chrono::microseconds(1) || bound > std::chrono::seconds(10)) return false;
  auto digits = bound.count();
  while (digits % 10 == 0) digits /= 10;
  return digits == 1 || digits == 2 || digits == 5;
}

// Takes samples in any order, and groups them by family, as the format demands.
class Exposition {
 public:
  // What the next samples are about.
  void about(const std::string& kind, const std::string& name, std::size_t index) {
    prefix_ = "rondo_" + kind + "_";
    labels_ = kind + "=\"" + label_value(name) + "\",index=\"" + std::to_string(index) + '"';
  }

  void add(const Family& family, std::uint64_t value, const std::string& labels = {}) {
    add_line(family, "", labels, std::to_string(value));
  }

  void add(const Family& family, std::chrono::nanoseconds time) { add_line(family, "", "", in_seconds(time)); }

  void add(const Family& family, const Histogram& histogram) {
    std::uint64_t count = 0;
    for (std::size_t bucket = 0; bucket < Histogram::bucket_count; ++bucket) {
      count += histogram.buckets[bucket];
      const bool is_last = bucket + 1 == Histogram::bucket_count;
      if (!is_last && !is_exposed(Histogram::upper_bound(bucket))) continue;
      const std::string bound = is_last ? "+Inf" : in_seconds(Histogram::upper_bound(bucket));
      add_line(family, "_bucket", ",le=\"" + bound + '"', std::to_string(count));
    }
    add_line(family, "_sum", "", in_seconds(histogram.sum));
    add_line(family, "_count", "", std::to_string(count));
  }

  [[nodiscard]] std::string text() const {
    std::string all;
    for (const Group& group : groups_) all += group.lines;
    return all;
  }

 private:
  struct Group {
    std::string name;
    std::string lines;
  };

  void add_line(const Family& family, const char* suffix, const std::string& labels, const std::string& value) {
    const std::string name = prefix_ + family.name;
    auto group = std::ranges::find(groups_, name, &Group::name);
    if (group == groups_.end()) {
      const std::string heading = "# HELP " + name + ' ' + family.help + "\n# TYPE " + name + ' ' + family.type + '\n';
      group = groups_.insert(group, {.name = name, .lines = heading});
    }
    group->lines += name + suffix + '{' + labels_ + labels + "} " + value + '\n';
  }

  std::vector<Group> groups_;
  std::string prefix_;
  std::string labels_;
};

void expose(Exposition& out, const LoopMetrics& loop) {
  out.about("loop", loop.name, loop.index);
  out.add({"turns_total", "counter", "Turns begun."}, loop.turns);
  for (std::size_t phase = 0; phase < loop.callbacks.size(); ++phase) {
    out.add({"callbacks_total", "counter", "Callbacks begun, by phase."}, loop.callbacks[phase],
            std::string(",phase=\"") + detail::name_of(static_cast<Phase>(phase)) + '"');
  }
  out.add({"ticks_total", "counter", "Ticks begun."}, loop.ticks);
  out.add({"microtasks_total", "counter", "Microtasks begun."}, loop.microtasks);
  out.add({"sleeps_total", "counter", "Waits in the kernel."}, loop.sleeps);
  out.add({"wake_ups_total", "counter", "Sleeps that another thread ended."}, loop.wake_ups);
  out.add({"stalls_total", "counter", "Times that the loop was blocked beyond its stall limit."}, loop.stalls);

  constexpr Family depth{"queue_depth", "gauge", "What waits in each queue."};
  out.add(depth, loop.timers, ",queue=\"timers\"");
  out.add(depth, loop.immediates, ",queue=\"immediates\"");
  out.add(depth, loop.posts, ",queue=\"posts\"");
  if (loop.unread_messages) out.add(depth, *loop.unread_messages, ",queue=\"messages\"");
  out.add({"resources", "gauge", "Ports, workers, sockets and requests that keep the loop alive."}, loop.resources);
  if (loop.allocated_bytes) {
    out.add({"allocated_bytes", "gauge", "Allocated by this loop and not yet freed, whichever loop holds them now."},
            *loop.allocated_bytes);
  }

  if (!loop.timing) return;
  out.add({"busy_seconds_total", "counter", "Time spent working. Its rate is the utilisation."}, loop.timing->busy);
  out.add({"idle_seconds_total", "counter", "Time spent spinning or asleep."}, loop.timing->idle);
  out.add({"delay_seconds", "histogram", "How long work from outside would have waited."}, loop.timing->delay);
}

void expose(Exposition& out, const PoolMetrics& pool) {
  out.about("pool", pool.name, pool.index);
  out.add({"workers", "gauge", "Worker threads."}, pool.workers);
  out.add({"queued_jobs", "gauge", "Jobs that wait for a worker."}, pool.queued);
  if (!pool.timing) return;
  out.add({"wait_seconds", "histogram", "From a job's submission to its start."}, pool.timing->wait);
  out.add({"run_seconds", "histogram", "From a job's start to its result."}, pool.timing->run);
}

}  // namespace

std::string prometheus_text(const Metrics& figures) {
  Exposition out;
  for (const LoopMetrics& loop : figures.loops) expose(out, loop);
  for (const PoolMetrics& pool : figures.pools) expose(out, pool);
  return out.text();
}

}  // namespace rondo::perf
