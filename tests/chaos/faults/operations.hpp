// Each public operation in a small complete use, to be run with a fault at each of its points in turn.
#pragma once

#include <filesystem>
#include <ostream>
#include <rondo/loop_thread.hpp>
#include <rondo/pool.hpp>
#include <vector>

#include "injection.hpp"

namespace rondo::chaos {

// What outlives an operation, and must go on working after its failure.
struct Surroundings {
  const Pool& pool;
  LoopHandle other_loop;
  std::filesystem::path folder;
};

inline constexpr int answer = 42;

struct Operation {
  const char* name;
  // Gives `answer`. If it throws or rejects, it leaves nothing that holds the loop open for ever.
  Promise<int> (*start)(const Surroundings&);
  bool moves_a_fragile = false;

  friend std::ostream& operator<<(std::ostream& stream, const Operation& operation) { return stream << operation.name; }
};

Promise<int> answer_once_cancelled(const auto& promise) {
  promise.mark_handled();
  return promise.then([] { return 0; },
                      [](const std::exception_ptr& failure) {
                        try {
                          std::rethrow_exception(failure);
                        } catch (const Error& error) {
                          if (error.code() != errc::cancelled && error.code() != errc::timed_out) throw;
                        }
                        return answer;
                      });
}

std::vector<Operation> loop_operations();
std::vector<Operation> worker_operations();
std::vector<Operation> io_operations();
std::vector<Operation> nats_operations();

}  // namespace rondo::chaos
