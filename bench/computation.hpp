// The data-parallel workloads, as Rondo and oneTBB both run them. Making the input is timed too.
#pragma once

#include <cmath>
#include <numeric>
#include <vector>

namespace bench {

// Elements in one call: few enough that page faults do not hide the scheduler.
inline constexpr long batch_size = 100'000;

inline constexpr long cheap_operations = 40'000'000;
inline constexpr long skewed_operations = 1'000'000;
inline constexpr long fork_join_leaves = 1'000'000;

inline std::vector<double> new_batch() {
  std::vector<double> batch(batch_size);
  std::iota(batch.begin(), batch.end(), 0.0);
  return batch;
}

inline constexpr auto cheap = [](double element) { return std::sqrt(element); };

// Every sixteenth run of 1,024 elements takes a thousand steps in place of one.
inline constexpr auto skewed = [](double element) {
  const int steps = static_cast<long>(element) / 1024 % 16 == 0 ? 1000 : 1;
  double value = element;
  for (int step = 0; step < steps; ++step) value = std::sqrt(value + element);
  return value;
};

}  // namespace bench
