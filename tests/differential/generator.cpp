// Random programs. They keep clear of Rondo's deliberate differences from Node, all of which concern timers:
//  - Every delay comes to 1 ms. Node runs due timers duration by duration, and Rondo by deadline.
//  - Only a timeout is refreshed, and never from a tick or a microtask. Node picks the next due timer before it runs
//    those, and fires it even if they refresh it. Rondo never fires early.
#include <algorithm>
#include <array>
#include <random>

#include "program.hpp"

namespace rondo::testing::differential {
namespace {

// What a list of steps is the body of.
enum class Place : std::uint8_t { none, callback, queued, coroutine };

struct Choice {
  Op op;
  int weight;
  Place body = Place::none;
  bool has_ending = false;
  Place only_in = Place::none;
};

constexpr auto choices = std::to_array<Choice>({
    {Op::tick, 6, Place::queued},
    {Op::microtask, 5, Place::queued},
    {Op::immediate, 6, Place::callback},
    {Op::timeout, 4, Place::callback},
    {Op::interval, 1, Place::callback},
    {Op::cancel_immediate, 2},
    {Op::cancel_timer, 2},
    {.op = Op::refresh, .weight = 2, .only_in = Place::callback},
    {Op::sleep, 1},
    {Op::yield, 2},
    {Op::resolved, 4},
    {Op::rejected, 2},
    {Op::deferred, 3},
    {Op::resolve, 3},
    {Op::reject, 1},
    {Op::resolve_with, 2},
    {Op::mark_handled, 1},
    {Op::then, 8, Place::queued, true},
    {Op::then_async, 2, Place::coroutine, true},
    {Op::then_both, 3, Place::queued, true},
    {Op::catch_error, 3, Place::queued, true},
    {Op::finally, 3, Place::queued, true},
    {Op::async, 7, Place::coroutine, true},
    {Op::run_in_context, 7, Place::coroutine, true},
    {.op = Op::await, .weight = 30, .only_in = Place::coroutine},
    {.op = Op::await_settled, .weight = 30, .only_in = Place::coroutine},
    {Op::all, 2},
    {Op::all_settled, 2},
    {Op::race, 2},
    {Op::any, 2},
});

// It uses the engine directly, since the standard's distributions differ between libraries and a seed must not.
class Generator {
 public:
  explicit Generator(std::uint64_t seed) : engine_(seed), most_steps_(10 + below(50)) {}

  std::vector<Step> top_level() {
    std::vector<Step> steps;
    while (made_ < most_steps_) steps.push_back(step(Place::callback, 0));
    return steps;
  }

 private:
  static constexpr int deepest = 4;

  int below(int limit) { return static_cast<int>(engine_() % static_cast<std::uint64_t>(limit)); }

  const Choice& choose(Place place) {
    constexpr int heaviest = std::ranges::max(choices, {}, &Choice::weight).weight;
    while (true) {
      const Choice& choice = choices.at(below(static_cast<int>(choices.size())));
      const bool fits = choice.only_in == Place::none || choice.only_in == place;
      if (fits && below(heaviest) < choice.weight) return choice;
    }
  }

  Step step(Place place, int depth) {
    constexpr std::array endings{Ending::value, Ending::value, Ending::value, Ending::promise, Ending::throws};
    const Choice& choice = choose(place);
    Step made{choice.op, ++made_, below(1 + below(5)), below(4), Ending::value, {}};
    if (choice.has_ending) made.ending = endings.at(below(static_cast<int>(endings.size())));
    if (choice.body == Place::none || depth == deepest) return made;
    for (int left = below(6 - depth); left > 0 && made_ < most_steps_; --left) {
      made.body.push_back(step(choice.body, depth + 1));
    }
    return made;
  }

  std::mt19937_64 engine_;
  int most_steps_;
  int made_ = 0;
};

}  // namespace

Program generate(std::uint64_t seed) { return {static_cast<Start>(seed % 3), Generator(seed).top_level()}; }

}  // namespace rondo::testing::differential
