#include "text.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <rondo/detail/json.hpp>

namespace rondo::detail {
namespace {

// Of the character that `text` starts with, or 0 if it is ill-formed.
std::size_t character_length(std::string_view text) noexcept {
  constexpr std::array<char32_t, 5> least_for_length{0, 0, 0x80, 0x800, 0x10000};
  const auto lead = static_cast<unsigned char>(text.front());
  const std::size_t length = std::countl_one(lead);
  if (length == 0) return 1;
  if (length == 1 || length > 4 || length > text.size()) return 0;
  char32_t code = lead & (0x7FU >> length);
  for (const char byte : text.substr(1, length - 1)) {
    if ((byte & 0xC0) != 0x80) return 0;
    code = (code << 6U) | (byte & 0x3FU);
  }
  const bool is_surrogate = code >= 0xD800 && code <= 0xDFFF;
  return code < least_for_length[length] || code > 0x10FFFF || is_surrogate ? 0 : length;
}

bool is_control(char byte) noexcept { return static_cast<unsigned char>(byte) < ' '; }

}  // namespace

std::string valid_utf8(std::string_view text) {
  std::string valid;
  while (!text.empty()) {
    const std::size_t length = character_length(text);
    valid += length != 0 ? text.substr(0, length) : "\xEF\xBF\xBD";
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return valid;
}

std::string json_string(std::string_view text) { return '"' + escape_json(valid_utf8(text)) + '"'; }

std::string on_one_line(std::string_view text) {
  std::string line(text);
  std::ranges::replace_if(line, is_control, ' ');
  return line;
}

std::string decimal(std::int64_t value, std::size_t places) {
  std::string digits = std::to_string(value);
  const std::size_t sign = value < 0 ? 1 : 0;
  if (digits.size() - sign <= places) digits.insert(sign, places + 1 + sign - digits.size(), '0');
  digits.insert(digits.size() - places, 1, '.');
  digits.erase(digits.find_last_not_of('0') + 1);
  if (digits.back() == '.') digits.pop_back();
  return digits;
}

std::string in_milliseconds(std::chrono::nanoseconds time) {
  return std::to_string(std::chrono::round<std::chrono::milliseconds>(time).count()) + " ms";
}

const char* name_of(Phase phase) noexcept {
  constexpr std::array names{"main", "pending", "poll", "check", "close", "timers"};
  return names[static_cast<std::size_t>(phase)];
}

}  // namespace rondo::detail
