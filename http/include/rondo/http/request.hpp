#pragma once

#include <optional>
#include <rondo/net/address.hpp>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace rondo::http {

struct Header {
  std::string_view name;
  std::string_view value;
};

// A whole request. It and its views are valid until the handler's promise has settled and any streamed reply has ended.
class Request {
 public:
  using bound_to_loop = std::true_type;

  Request(const Request&) = delete;
  Request& operator=(const Request&) = delete;

  [[nodiscard]] std::string_view method() const noexcept { return method_; }
  // As it was sent: with its query, and not decoded.
  [[nodiscard]] std::string_view target() const noexcept { return target_; }
  [[nodiscard]] std::string_view body() const noexcept { return body_; }

  // The first header of that name, in any letter case. Empty if there is none.
  [[nodiscard]] std::string_view header(std::string_view name) const noexcept;
  [[nodiscard]] bool has_header(std::string_view name) const noexcept;
  // All of them, in order.
  [[nodiscard]] std::span<const Header> headers() const noexcept { return headers_; }

  [[nodiscard]] const net::Address& remote_address() const noexcept { return remote_; }

  // Stopped when the client is gone, or the server's grace is over, before the reply is complete.
  [[nodiscard]] std::stop_token stop_token() const;

 protected:
  Request() = default;
  ~Request() = default;

  std::string head_;  // what the views point into
  std::string_view method_;
  std::string_view target_;
  std::vector<Header> headers_;
  std::string body_;
  net::Address remote_;
  mutable std::optional<std::stop_source> stop_;  // made on demand
  bool is_stopped_ = false;
};

}  // namespace rondo::http
