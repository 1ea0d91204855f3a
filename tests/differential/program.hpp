// A program as data, so that Rondo (rondo_player.cpp) and Node (player.cjs) can each play it.
//
// Steps name promises, resolvers, timers and immediates by how far back they were made, wrapping around. So a program
// stays meaningful whichever of its steps are removed.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace rondo::testing::differential {

enum class Start : std::uint8_t { main, module, io };

enum class Op : std::uint8_t {
  tick,
  microtask,
  immediate,
  timeout,   // of `other` % 2 ms
  interval,  // cancels itself in its second call
  cancel_immediate,
  cancel_timer,
  refresh,
  sleep,
  yield,
  resolved,
  rejected,
  deferred,  // a promise and its resolver
  resolve,
  reject,
  resolve_with,  // promise `other`
  mark_handled,
  then,
  then_async,  // its handler is an async function
  then_both,
  catch_error,
  finally,
  async,
  run_in_context,  // an async function, with context number `other` % 2 set to `id`
  await,
  await_settled,
  all,  // these four take `other` promises, starting at `target`
  all_settled,
  race,
  any,
};

// How a handler or an async function finishes. The promise is number `other`.
enum class Ending : std::uint8_t { value, throws, promise };

struct Step {
  Op op = Op::tick;
  int id = 0;  // what it logs, and the value or error that it produces
  int target = 0;
  int other = 0;
  Ending ending = Ending::value;
  std::vector<Step> body;
};

struct Program {
  Start start = Start::main;
  std::vector<Step> steps;
};

// What a program did, as words in order.
using Trace = std::string;

// With one step to a line.
std::string to_json(const Program& program);

Program generate(std::uint64_t seed);

// Every program that is one change simpler.
std::vector<Program> reductions(const Program& program);

Trace play_on_rondo(const Program& program, bool await_shortcut);

}  // namespace rondo::testing::differential
