#include <algorithm>
#include <rondo/perf/stalls.hpp>
#include <span>

#include "text.hpp"

namespace rondo::perf {
namespace {

const char* advice_for(const Stall& stall) noexcept {
  if (stall.kind != Stall::Kind::long_callback) return "let the loop turn with set_immediate or co_await yield()";
  if (stall.is_in_pool) return "split it up, or raise the pool's stall_limit";
  return stall.is_blocked_in_kernel ? "move the call that waits to offload_blocking" : "split it up, or offload it";
}

std::string headline_of(const Stall& stall) {
  std::string text = "loop '" + stall.loop + "' has been blocked for " + detail::in_milliseconds(stall.blocked_for) +
                     " in the " + detail::name_of(stall.phase) + " phase by ";
  if (stall.kind != Stall::Kind::long_callback) {
    text += stall.kind == Stall::Kind::tick_chain ? "an endless chain of ticks (" : "an endless chain of microtasks (";
    text += std::to_string(stall.chain_length) + " so far)";
  } else {
    text += stall.is_in_pool ? "one long job" : "one long callback";
  }
  if (detail::is_known(stall.site)) {
    text += ", scheduled at " + detail::to_string(stall.site);
  } else if (stall.phase == Phase::main) {
    text += ", its main function";
  }
  text += std::string("; ") + advice_for(stall);
  if (stall.unreported != 0) text += " (stalls not shown since the last: " + std::to_string(stall.unreported) + ")";
  return text;
}

std::string line_for(const StackFrame& frame) {
  constexpr std::size_t longest_name = 200;  // a template's can fill a screen
  std::string text = "at " + frame.function.substr(0, longest_name);
  if (frame.function.size() > longest_name) text += "...";
  if (frame.line != 0) text += " (" + frame.file + ':' + std::to_string(frame.line) + ')';
  return text;
}

// An instance of one of Rondo's templates does not count: the user's callback may be inlined in it.
bool belongs_to_the_loop(const StackFrame& frame) noexcept {
  return frame.function.starts_with("rondo::detail::") && !frame.function.contains('<');
}

bool is_in_standard_header(const StackFrame& frame) noexcept { return frame.file.contains("/include/c++/"); }

// Leaves out the loop and what is beneath it, and the calls that standard headers make among themselves.
std::vector<std::string> lines_for(std::span<const StackFrame> stack) {
  auto end = std::ranges::find_if(
      stack, [](const StackFrame& frame) { return frame.function.starts_with("rondo::detail::run_loop("); });
  while (end != stack.begin() && belongs_to_the_loop(end[-1])) --end;
  if (end == stack.begin()) end = stack.end();

  std::vector<std::string> lines;
  for (auto frame = stack.begin(); frame != end; ++frame) {
    const bool is_inner = frame + 1 != end && is_in_standard_header(frame[0]) && is_in_standard_header(frame[1]);
    if (!is_inner) lines.push_back(line_for(*frame));
  }
  return lines;
}

}  // namespace

std::string to_string(const Stall& stall) {
  constexpr std::size_t kept_at_each_end = 16;
  std::vector<std::string> lines = lines_for(stall.stack);
  if (lines.size() > (2 * kept_at_each_end) + 1) {
    lines[kept_at_each_end] = "... " + std::to_string(lines.size() - (2 * kept_at_each_end)) + " more";
    lines.erase(lines.begin() + kept_at_each_end + 1, lines.end() - kept_at_each_end);
  }
  if (!stall.why_no_stack.empty()) lines.push_back("no stack: " + stall.why_no_stack);

  std::string text = detail::on_one_line(headline_of(stall));
  for (const std::string& line : lines) text += "\n    " + detail::on_one_line(line);
  return text;
}

}  // namespace rondo::perf
