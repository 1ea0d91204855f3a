#include "url.hpp"

#include <algorithm>
#include <charconv>

namespace rondo::nats::detail {
namespace {

constexpr std::string_view url_spaces = " \t\n\v\f\r";
constexpr std::size_t not_found = std::string_view::npos;

bool is_scheme(std::string_view text, std::string_view lower_case) {
  return std::ranges::equal(text, lower_case, [](char c, char letter) { return (c | 0x20) == letter; });
}

}  // namespace

std::expected<Url, const char*> parse_url(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(url_spaces), text.size()));
  text = text.substr(0, text.find_last_not_of(url_spaces) + 1);
  Url url;
  if (const std::size_t end = text.find("://"); end != not_found) {
    url.demands_tls = is_scheme(text.substr(0, end), "tls");
    if (!url.demands_tls && !is_scheme(text.substr(0, end), "nats")) {
      return std::unexpected("has a scheme other than nats:// and tls://");
    }
    text.remove_prefix(end + 3);
  }
  if (text.contains("://")) return std::unexpected("holds more than one URL");

  if (const std::size_t at = text.rfind('@'); at != not_found) {
    const std::string_view secret = text.substr(0, at);
    if (const std::size_t colon = secret.find(':'); colon != not_found) {
      url.secret.user = secret.substr(0, colon);
      url.secret.password = secret.substr(colon + 1);
    } else {
      url.secret.token = secret;
    }
    text.remove_prefix(at + 1);
  }

  text = text.substr(0, text.find('/'));
  if (text.contains(',')) return std::unexpected("holds more than one URL");
  const std::size_t colon = text.ends_with(']') ? not_found : text.rfind(':');
  url.host = text.substr(0, colon);
  if (url.host.empty() || std::ranges::any_of(url.host, [](unsigned char c) { return c <= ' '; })) {
    return std::unexpected("names no host");
  }
  if (colon != not_found && colon + 1 != text.size()) {
    const char* const end = text.data() + text.size();
    const std::from_chars_result read = std::from_chars(&text[colon + 1], end, url.port);
    if (read.ec != std::errc() || read.ptr != end || url.port == 0) return std::unexpected("has no valid port");
  }
  return url;
}

}  // namespace rondo::nats::detail
