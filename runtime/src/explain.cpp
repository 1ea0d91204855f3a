// A failure in full: its text, type, trail and causes.
#include <cxxabi.h>

#include <cstdio>
#include <cstdlib>
#include <memory>
#include <rondo/combinators.hpp>
#include <rondo/detail/failure_trail.hpp>
#include <rondo/error.hpp>

namespace rondo {
namespace {

// Inside a handler.
std::string type_of_current_exception() {
  const char* mangled = abi::__cxa_current_exception_type()->name();
  const std::unique_ptr<char, decltype(&std::free)> plain(abi::__cxa_demangle(mangled, nullptr, nullptr, nullptr),
                                                          &std::free);
  std::string_view name = plain ? plain.get() : mangled;
  constexpr std::string_view wrapper = "std::_Nested_exception<";  // what throw_with_nested throws
  if (name.starts_with(wrapper))
    name = name.substr(wrapper.size(), name.find_last_not_of(' ', name.size() - 2) + 1 - wrapper.size());
  return std::string(name);
}

std::vector<std::exception_ptr> causes_of_current_exception() {
  try {
    throw;
  } catch (const AggregateError& aggregate) {
    return aggregate.errors();
  } catch (const std::nested_exception& outer) {
    if (outer.nested_ptr()) return {outer.nested_ptr()};
  } catch (...) {  // NOLINT(bugprone-empty-catch): it has none
  }
  return {};
}

std::string_view words_for(detail::TrailEntry::Kind kind) {
  switch (kind) {
    case detail::TrailEntry::Kind::await: return "awaited at ";
    case detail::TrailEntry::Kind::reaction: return "in the handler from ";
    case detail::TrailEntry::Kind::remote_call: return "in the job or call from ";
  }
  std::unreachable();
}

void append_explanation(std::string& text, const std::exception_ptr& failure, int& causes_left) {
  text += detail::text_of(failure);
  std::vector<std::exception_ptr> causes;
  try {
    std::rethrow_exception(failure);
  } catch (...) {
    text += "\n    thrown as " + type_of_current_exception();
    causes = causes_of_current_exception();
  }
  const detail::FailureTrail trail = detail::trail_of(failure);
  for (const auto& [kind, site] : trail.entries) {
    if (detail::is_in_users_code(site)) (text += "\n    ").append(words_for(kind)) += detail::to_string(site);
  }
  if (trail.is_cut_short) text += "\n    and at more places";
  for (const std::exception_ptr& cause : causes) {
    if (--causes_left < 0) break;
    text += "\n  caused by: ";
    append_explanation(text, cause, causes_left);
  }
}

}  // namespace

std::string explain(const std::exception_ptr& failure) {
  if (!failure) return describe(failure);
  std::string text;
  int causes_left = 16;
  append_explanation(text, failure, causes_left);
  return causes_left < 0 ? text + "\n  and by more" : text;
}

bool detail::is_in_users_code(Site site) noexcept {
  constexpr std::string_view this_file = __FILE__;
  constexpr std::string_view root = this_file.substr(0, this_file.rfind("runtime/src/"));
  const std::string_view file = site.file_name();
  const bool is_own_source =
      file.starts_with(root) && file.substr(std::min(file.find('/', root.size()), file.size())).starts_with("/src/");
  return site.line() != 0 && !is_own_source && !file.contains("include/rondo/");
}

void detail::print_explained(LazyText subject, const std::exception_ptr& failure) noexcept try {
  std::fprintf(stderr, "rondo: %s: %s\n", subject.text().c_str(), explain(failure).c_str());
} catch (const std::bad_alloc&) {
  std::fprintf(stderr, "rondo: %s\n", text_of(failure));
}

}  // namespace rondo
