// The computation workloads on oneTBB, with its default partitioner.
#include <tbb/parallel_for.h>
#include <tbb/parallel_reduce.h>
#include <tbb/task_group.h>

#include <cstdlib>
#include <functional>

#include "../computation.hpp"
#include "../measure.hpp"

namespace bench {
namespace {

using Indices = tbb::blocked_range<long>;

void check(bool holds) {
  if (!holds) std::abort();
}

template <auto Function>
void map_batches(long n) {
  for (long mapped = 0; mapped < n; mapped += batch_size) {
    const std::vector<double> batch = new_batch();
    std::vector<double> results(batch_size);
    tbb::parallel_for(Indices(0, batch_size), [&](const Indices& indices) {
      for (long index = indices.begin(); index < indices.end(); ++index) results[index] = Function(batch[index]);
    });
    check(results.back() == Function(batch_size - 1));
  }
}

void reduce_batches(long n) {
  for (long reduced = 0; reduced < n; reduced += batch_size) {
    const std::vector<double> batch = new_batch();
    const auto sum_up = [&batch](const Indices& indices, double sum) {
      for (long index = indices.begin(); index < indices.end(); ++index) sum += cheap(batch[index]);
      return sum;
    };
    check(tbb::parallel_reduce(Indices(0, batch_size), 0.0, sum_up, std::plus()) > batch_size);
  }
}

long count_leaves(long leaves) {
  if (leaves == 1) return 1;
  std::array<long, 2> counts{};
  tbb::task_group group;
  group.run([&] { counts[0] = count_leaves(leaves / 2); });
  group.run([&] { counts[1] = count_leaves(leaves - (leaves / 2)); });
  group.wait();
  return counts[0] + counts[1];
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  using namespace bench;
  return measure(argc, argv,
                 {{"map_cheap", cheap_operations, map_batches<cheap>},
                  {"map_skewed", skewed_operations, map_batches<skewed>},
                  {"reduce", cheap_operations, reduce_batches},
                  {"fork_join", fork_join_leaves, [](long n) { check(count_leaves(n) == n); }}});
}
