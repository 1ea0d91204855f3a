#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <rondo/detail/handle.hpp>
#include <rondo/promise.hpp>
#include <stop_token>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

namespace rondo {
namespace detail {
class Exchange;
}

namespace http {

// Writes the body of a streamed reply. Cheap to copy.
class BodyWriter {
 public:
  using bound_to_loop = std::true_type;

  explicit BodyWriter(detail::Exchange& exchange) noexcept;
  // Copies on purpose, so that no BodyWriter is ever empty.
  BodyWriter(const BodyWriter&) = default;
  BodyWriter& operator=(const BodyWriter&) = default;

  // Takes a copy, and waits while the client is behind. It rejects with `closed` once the connection or the reply has
  // ended. A stop ends only the wait.
  Promise<void> write(std::string_view bytes, const std::stop_token& token = {}) const;

  // The request's.
  [[nodiscard]] std::stop_token stop_token() const;

 private:
  detail::Handle<detail::Exchange> exchange_;
};

}  // namespace http

namespace detail {

using BodyProducer = Callback<Promise<void>(const http::BodyWriter&)>;

template <class F>
concept WritesBody = Spawnable<F, http::BodyWriter> && std::is_void_v<Awaited<OwnedResult<F, http::BodyWriter>>>;

struct ResponseParts {
  int status = 200;
  bool has_type = false;
  bool has_date = false;
  bool closes = false;
  std::optional<std::uint64_t> declared_length;
  std::string header_lines;
  std::string body;
  std::shared_ptr<BodyProducer> producer;
};

}  // namespace detail

namespace http {

class Response {
 public:
  Response() = default;
  // Throws unless the status is from 200 to 599.
  explicit Response(int status, std::string body = {}) {
    if (status < 200 || status > 599) throw_bad_status(status);
    parts_.status = status;
    parts_.body = std::move(body);
  }
  // Copies the view. It is a template so that a string literal is not ambiguous.
  explicit Response(int status, std::same_as<std::string_view> auto body) : Response(status, std::string(body)) {}

  // A reply whose body `producer` writes, once the earlier replies are out. The body ends when it returns, or when the
  // promise that it returns resolves. If it fails, the connection is cut, so the client can tell.
  template <detail::WritesBody F>
  static Response stream(int status, F producer) {
    Response response(status);
    response.parts_.producer = std::make_shared<detail::BodyProducer>(
        detail::in_shared_context([producer = std::move(producer)](const BodyWriter& writer) mutable {
          return spawn(std::ref(producer), writer);
        }));
    return response;
  }

  // Adds a header. It throws for a name that is not a token, or a value with a control character such as a line break.
  // The server decides the framing, so Content-Length counts only for a stream or for HEAD, Transfer-Encoding never,
  // and Connection only as "close".
  Response& header(std::string_view name, std::string_view value) &;
  Response header(std::string_view name, std::string_view value) && { return std::move(header(name, value)); }

  [[nodiscard]] int status() const noexcept { return parts_.status; }
  [[nodiscard]] std::string_view body() const noexcept { return parts_.body; }

 private:
  friend class detail::Exchange;

  [[noreturn]] static void throw_bad_status(int status);

  detail::ResponseParts parts_;
};

}  // namespace http
}  // namespace rondo
