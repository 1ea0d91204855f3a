#include "program.hpp"

#include <array>
#include <cstddef>
#include <sstream>

namespace rondo::testing::differential {
namespace {

constexpr std::array start_names{"main", "module", "io"};
constexpr std::array ending_names{"value", "throws", "promise"};
constexpr auto op_names =
    std::to_array({"tick",         "microtask",     "immediate",   "timeout",      "interval",     "cancel_immediate",
                   "cancel_timer", "refresh",       "sleep",       "yield",        "resolved",     "rejected",
                   "deferred",     "resolve",       "reject",      "resolve_with", "mark_handled", "then",
                   "then_async",   "then_both",     "catch_error", "finally",      "async",        "run_in_context",
                   "await",        "await_settled", "all",         "all_settled",  "race",         "any"});
static_assert(op_names.size() == static_cast<std::size_t>(Op::any) + 1);

const char* name_in(const auto& names, auto value) { return names.at(static_cast<std::size_t>(value)); }

void write_steps(std::ostream& out, const std::vector<Step>& steps, std::size_t depth) {
  out << '[';
  for (const Step& step : steps) {
    out << (&step == steps.data() ? "\n" : ",\n") << std::string(2 * depth, ' ') << R"({"op": ")"
        << name_in(op_names, step.op) << R"(", "id": )" << step.id << R"(, "target": )" << step.target
        << R"(, "other": )" << step.other << R"(, "ending": ")" << name_in(ending_names, step.ending)
        << R"(", "body": )";
    write_steps(out, step.body, depth + 1);
    out << '}';
  }
  out << ']';
}

std::vector<std::vector<Step>> simpler_than(const std::vector<Step>& steps) {
  std::vector<std::vector<Step>> simpler;
  for (std::size_t index = 0; index < steps.size(); ++index) {
    const Step& step = steps[index];
    const auto replace_with = [&](const std::vector<Step>& replacement) {
      auto& copy = simpler.emplace_back(steps);
      const auto place = copy.erase(copy.begin() + static_cast<std::ptrdiff_t>(index));
      copy.insert(place, replacement.begin(), replacement.end());
    };
    replace_with({});
    if (!step.body.empty()) {
      std::vector<Step> hoisted = step.body;
      // These belong in certain bodies only.
      std::erase_if(hoisted, [](const Step& inner) {
        return inner.op == Op::await || inner.op == Op::await_settled || inner.op == Op::refresh;
      });
      replace_with(hoisted);
    }
    if (step.ending != Ending::value) simpler.emplace_back(steps)[index].ending = Ending::value;
    if (step.target != 0) --simpler.emplace_back(steps)[index].target;
    if (step.other != 0) --simpler.emplace_back(steps)[index].other;
    for (auto& body : simpler_than(step.body)) simpler.emplace_back(steps)[index].body = std::move(body);
  }
  return simpler;
}

}  // namespace

std::string to_json(const Program& program) {
  std::ostringstream out;
  out << R"({"start": ")" << name_in(start_names, program.start) << R"(", "steps": )";
  write_steps(out, program.steps, 1);
  out << '}';
  return out.str();
}

std::vector<Program> reductions(const Program& program) {
  std::vector<Program> programs;
  for (auto& steps : simpler_than(program.steps)) programs.push_back({program.start, std::move(steps)});
  return programs;
}

}  // namespace rondo::testing::differential
