// Rondo's workloads. They use the public API with default options, and each checks its own result.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <rondo/rondo.hpp>
#include <source_location>

#include "../measure.hpp"

namespace bench {

using namespace std::chrono_literals;
using rondo::Port;
using rondo::Promise;

inline void check(bool holds, std::source_location where = std::source_location::current()) {
  if (holds) [[likely]] {
    return;
  }
  std::fprintf(stderr, "wrong result at %s:%u\n", where.file_name(), where.line());
  std::abort();
}

inline bool uses_context = false;

template <class F>
void run_checked(F main) {
  const rondo::Context<int> context;
  check(rondo::run([&] { return uses_context ? context.run(1, std::ref(main)) : rondo::spawn(std::ref(main)); }) == 0);
}

// A workload whose loop runs the coroutine `main`, given the number of operations.
template <class F>
auto as_main(F main) {
  return [main](long n) { run_checked([&] { return main(n); }); };
}

void add_loop_workloads(Workloads& all);
void add_promise_workloads(Workloads& all);
void add_timer_workloads(Workloads& all);
void add_message_workloads(Workloads& all);
void add_message_matrix(Workloads& all);
void add_pool_workloads(Workloads& all);
void add_computation_workloads(Workloads& all);

// The same work, all of it inside a Context's run().
inline void add_in_context(Workloads& all, const std::string& name) {
  const Workload plain = *std::ranges::find(all, name, &Workload::name);
  all.push_back({name + "_in_context", plain.operations, [plain](long n) {
                   uses_context = true;
                   plain.run(n);
                   uses_context = false;
                 }});
}

inline Workloads all_workloads() {
  Workloads all;
  add_loop_workloads(all);
  add_promise_workloads(all);
  add_timer_workloads(all);
  add_message_workloads(all);
  add_pool_workloads(all);
  add_computation_workloads(all);
  for (const char* name : {"tick", "microtask", "then", "await_two", "turn", "offload"}) add_in_context(all, name);
  add_message_matrix(all);
  return all;
}

}  // namespace bench
