#include "../computation.hpp"

#include <functional>

#include "workloads.hpp"

namespace bench {
namespace {

template <auto Function>
Promise<void> map_batches(long n) {
  for (long mapped = 0; mapped < n; mapped += batch_size) {
    const std::vector<double> results = co_await rondo::default_pool().map(new_batch(), Function);
    check(results.back() == Function(batch_size - 1));
  }
}

Promise<void> reduce_batches(long n) {
  for (long reduced = 0; reduced < n; reduced += batch_size) {
    check(co_await rondo::default_pool().reduce(new_batch(), 0.0, cheap, std::plus()) > batch_size);
  }
}

Promise<long> count_leaves(long leaves) {
  if (leaves == 1) co_return 1;
  const auto [left, right] = co_await rondo::all(rondo::offload(count_leaves, leaves / 2),
                                                 rondo::offload(count_leaves, leaves - (leaves / 2)));
  co_return left + right;
}

Promise<void> fork_join(long n) { check(co_await rondo::offload(count_leaves, n) == n); }

}  // namespace

void add_computation_workloads(Workloads& all) {
  all.push_back({"map_cheap", cheap_operations, as_main(map_batches<cheap>)});
  all.push_back({"map_skewed", skewed_operations, as_main(map_batches<skewed>)});
  all.push_back({"reduce", cheap_operations, as_main(reduce_batches)});
  all.push_back({"fork_join", fork_join_leaves, as_main(fork_join)});
}

}  // namespace bench
