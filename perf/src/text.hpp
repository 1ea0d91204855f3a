// Putting users' names, and Rondo's own, into reports.
#pragma once

#include <chrono>
#include <rondo/detail/microtask.hpp>
#include <rondo/phase.hpp>
#include <string>
#include <string_view>

namespace rondo::detail {

// With U+FFFD for each byte that is not part of well-formed UTF-8.
std::string valid_utf8(std::string_view text);

// In quotes, and safe inside an HTML script element too.
std::string json_string(std::string_view text);

// With no control characters, so that it cannot break a line of a log.
std::string on_one_line(std::string_view text);

// `value` divided by ten to the power of `places`, exactly, whatever the locale.
std::string decimal(std::int64_t value, std::size_t places);

std::string in_milliseconds(std::chrono::nanoseconds time);

const char* name_of(Phase phase) noexcept;

inline bool is_known(Site site) noexcept { return site.line() != 0; }

}  // namespace rondo::detail
