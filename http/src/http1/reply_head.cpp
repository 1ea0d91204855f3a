#include "reply_head.hpp"

#include <array>
#include <charconv>
#include <cstdio>
#include <ctime>
#include <optional>

#include "message/text.hpp"
#include "request_reader.hpp"

namespace rondo::detail {
namespace {

using namespace std::string_view_literals;

bool status_forbids_body(int status) noexcept { return status == 204 || status == 205 || status == 304; }

using Digits = std::array<char, 20>;

std::string_view spelled(Digits& digits, std::uint64_t number, int base = 10) noexcept {
  return {digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), number, base).ptr};
}

// Formatted once a second, and without strftime, whose names follow the locale.
std::string_view date_line() noexcept {
  constinit thread_local std::time_t second = -1;
  constinit thread_local std::array<char, 80> line{};
  constexpr std::size_t size = std::string_view("Date: Sun, 06 Nov 1994 08:49:37 GMT\r\n").size();
  if (const std::time_t current = std::time(nullptr); current != second) {
    second = current;
    std::tm parts{};
    gmtime_r(&current, &parts);
    std::snprintf(line.data(), line.size(), "Date: %.3s, %02d %.3s %04d %02d:%02d:%02d GMT\r\n",
                  &"SunMonTueWedThuFriSat"[3 * parts.tm_wday], parts.tm_mday,
                  &"JanFebMarAprMayJunJulAugSepOctNovDec"[3 * parts.tm_mon], parts.tm_year + 1900, parts.tm_hour,
                  parts.tm_min, parts.tm_sec);
  }
  return {line.data(), size};
}

// What Content-Length says, if it is sent. A reply to HEAD describes the body that GET would have had.
std::optional<std::uint64_t> announced_length(Exchange& exchange) noexcept {
  const ResponseParts& reply = exchange.reply();
  if (status_forbids_body(reply.status)) return reply.status == 205 ? std::optional<std::uint64_t>(0) : std::nullopt;
  if (reply.producer) return reply.declared_length;
  if (reply.body.empty() && exchange.method_ == "HEAD") return reply.declared_length.value_or(0);
  return reply.body.size();
}

}  // namespace

Framing framing_of(Exchange& exchange) noexcept {
  const ResponseParts& reply = exchange.reply();
  if (status_forbids_body(reply.status) || exchange.method_ == "HEAD") return Framing::no_body;
  if (!reply.producer || reply.declared_length) return Framing::length;
  return exchange.is_http10 ? Framing::until_close : Framing::chunks;
}

void append_reply_head(std::string& output, Exchange& exchange, bool closes) {
  const ResponseParts& reply = exchange.reply();
  const bool has_body = (!reply.body.empty() || reply.producer) && !status_forbids_body(reply.status);
  Digits digits;
  std::string_view status = "HTTP/1.1 200 OK\r\n";
  if (reply.status != 200) {
    append_all(output, "HTTP/1.1 "sv, spelled(digits, reply.status), " "sv, reason_phrase(reply.status));
    status = "\r\n";
  }
  // Without a type, a browser would guess, and might run a user's text as a page.
  const auto type = has_body && !reply.has_type ? "Content-Type: text/plain; charset=utf-8\r\n"sv : ""sv;
  append_all(output, status, std::string_view(reply.header_lines), type, reply.has_date ? ""sv : date_line());

  const auto ending = closes               ? "Connection: close\r\n\r\n"sv
                      : exchange.is_http10 ? "Connection: keep-alive\r\n\r\n"sv
                                           : "\r\n"sv;
  if (const auto length = announced_length(exchange)) {
    append_all(output, "Content-Length: "sv, spelled(digits, *length), "\r\n"sv, ending);
  } else {
    append_all(output, has_body && !exchange.is_http10 ? "Transfer-Encoding: chunked\r\n"sv : ""sv, ending);
  }
}

void append_chunk(std::string& output, std::string_view bytes) {
  Digits digits;
  append_all(output, spelled(digits, bytes.size(), 16), "\r\n"sv, bytes, "\r\n"sv);
}

http::Response stock_response(int status) { return http::Response(status, std::string(reason_phrase(status)) + "\n"); }

}  // namespace rondo::detail
