// The failures that only work across processes can have. The rest are rondo::errc's.
#pragma once

#include <cstdint>
#include <rondo/error.hpp>
#include <system_error>

namespace rondo::nats {

// NOLINTNEXTLINE(readability-identifier-naming): named after std::errc
enum class errc : std::uint8_t {
  no_responder = 1,  // nobody serves the function; it did not run
  overloaded,        // the responder had no room; it did not run
  responder_lost,    // the responder fell silent or ended; it may have run
  disconnected,      // there is no connection to a server; it may have run
  too_large,         // above the server's max_payload
  undecodable,       // not MessagePack, or not of the expected type
  remote_exception,  // the function threw
};

const std::error_category& error_category() noexcept;

inline std::error_code make_error_code(errc code) noexcept { return {static_cast<int>(code), error_category()}; }

namespace detail {
using namespace rondo::detail;
}  // namespace detail
}  // namespace rondo::nats

template <>
struct std::is_error_code_enum<rondo::nats::errc> : std::true_type {};
