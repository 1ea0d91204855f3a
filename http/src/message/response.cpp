#include <charconv>
#include <rondo/http/response.hpp>

#include "text.hpp"

namespace rondo::http {
namespace {

[[noreturn]] void throw_bad_header(std::string name, const std::string& fault) {
  std::ranges::replace_if(name, detail::is_control, '?');
  throw Error(std::errc::invalid_argument, "Response::header '" + name + "': " + fault);
}

std::uint64_t parsed_length(std::string_view value) {
  std::uint64_t length = 0;
  const auto [end, error] = std::from_chars(value.begin(), value.end(), length);
  if (error != std::errc() || end != value.end()) throw_bad_header("Content-Length", "the value is not a number");
  return length;
}

}  // namespace

void Response::throw_bad_status(int status) {
  throw Error(std::errc::invalid_argument, "Response: the status " + std::to_string(status) + " is not in 200 to 599");
}

Response& Response::header(std::string_view name, std::string_view value) & {
  using detail::same_letters;
  using namespace std::string_view_literals;
  if (name.empty() || !detail::token_alphabet.spells(name)) {
    throw_bad_header(std::string(name), "the name is not a token");
  }
  if (detail::has_control(value)) {
    throw_bad_header(std::string(name), "the value holds a line break or another control character; encode it first");
  }

  if (same_letters(name, "Content-Length")) {
    parts_.declared_length = parsed_length(value);
  } else if (same_letters(name, "Connection")) {
    parts_.closes |= !std::ranges::search(value, std::string_view("close"), {}, detail::ascii_lower).empty();
  } else if (!same_letters(name, "Transfer-Encoding")) {
    parts_.has_type |= same_letters(name, "Content-Type");
    parts_.has_date |= same_letters(name, "Date");
    detail::append_all(parts_.header_lines, name, ": "sv, value, "\r\n"sv);
  }
  return *this;
}

}  // namespace rondo::http
