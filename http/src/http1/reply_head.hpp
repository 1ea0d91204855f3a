// The status line and headers of a reply, and how its body is framed.
#pragma once

#include <cstdint>
#include <string>

#include "message/exchange.hpp"

namespace rondo::detail {

enum class Framing : std::uint8_t { no_body, length, chunks, until_close };

Framing framing_of(Exchange& exchange) noexcept;

void append_reply_head(std::string& output, Exchange& exchange, bool closes);
void append_chunk(std::string& output, std::string_view bytes);

// The server's own answer with this status, which says no more than the status does.
http::Response stock_response(int status);

}  // namespace rondo::detail
