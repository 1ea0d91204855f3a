#include <vector>

#include "workloads.hpp"

namespace bench {
namespace {

template <class Delay>
std::vector<rondo::Timer> start_timers(long n, Delay delay_of) {
  std::vector<rondo::Timer> timers;
  timers.reserve(n);
  for (long i = 0; i < n; ++i) timers.push_back(rondo::set_timeout([] { check(false); }, delay_of(i)));
  return timers;
}

template <class Delay>
void start_and_cancel(long n, Delay delay_of) {
  run_checked([&] {
    for (const rondo::Timer& timer : start_timers(n, delay_of)) timer.cancel();
  });
}

void start_and_fire(long n) {
  long fired = 0;
  run_checked([&] {
    for (long i = 0; i < n; ++i) rondo::set_timeout([&fired] { ++fired; }, 1ms * (1 + (i % 4)));
  });
  check(fired == n);
}

// Idle timeouts of many connections, each pushed back in turn.
void refresh(long n) {
  constexpr long connections = 10'000;
  run_checked([&] {
    const auto timers = start_timers(connections, [](long) { return 60s; });
    for (long i = 0; i < n; ++i) timers[i * 7919 % connections].refresh();
    for (const rondo::Timer& timer : timers) timer.cancel();
  });
}

Promise<void> sleep_a_millisecond(long n) {
  for (long i = 0; i < n; ++i) co_await rondo::sleep_for(1ms);
}

Promise<void> sleep_briefly(long n) {
  for (long i = 0; i < n; ++i) co_await rondo::sleep_until(rondo::now() + 50us);
}

}  // namespace

void add_timer_workloads(Workloads& all) {
  all.push_back({"timer_cancel", 1'000'000,
                 [](long n) { start_and_cancel(n, [](long i) { return 1ms * (1000 + (i * 7919 % 60000)); }); }});
  all.push_back({"timer_fire", 1'000'000, start_and_fire});
  all.push_back({"timer_distinct", 1'000'000,
                 [](long n) { start_and_cancel(n, [n](long i) { return 1ms * (1000 + (i * 7919 % n)); }); }});
  all.push_back({"timer_refresh", 2'000'000, refresh});
  all.push_back({"sleep_1ms", 200, as_main(sleep_a_millisecond)});
  all.push_back({"sleep_50us", 2000, as_main(sleep_briefly)});
}

}  // namespace bench
