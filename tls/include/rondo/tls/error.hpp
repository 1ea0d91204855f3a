// The kinds of failure that TLS adds. An Error's code compares equal to its kind, and its text names the cause.
#pragma once

#include <cstdint>
#include <system_error>
#include <type_traits>

namespace rondo::tls {

// NOLINTNEXTLINE(readability-identifier-naming): named after std::errc
enum class errc : std::uint8_t {
  bad_file = 1,          // a file has no certificate or key that can be used
  certificate_rejected,  // the peer's certificate is missing, untrusted, out of date or for another name
  refused_by_peer,       // the peer ended the connection with an alert
  protocol_error,        // the peer does not speak TLS, has no version or protocol in common, or sent damaged bytes
  truncated,             // the connection ended without the peer's close_notify
};

const std::error_category& error_category() noexcept;

inline std::error_condition make_error_condition(errc kind) noexcept {
  return {static_cast<int>(kind), error_category()};
}

}  // namespace rondo::tls

template <>
struct std::is_error_condition_enum<rondo::tls::errc> : std::true_type {};
