// Turns a connection's bytes into requests, with Boost.Beast's parser. Between requests it holds no parser.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>

#include "message/exchange.hpp"

namespace rondo::detail {

class RequestReader {
 public:
  enum class Progress : std::uint8_t { within_head, within_body, complete, refused };

  RequestReader() noexcept;
  ~RequestReader();

  // Consumes what it can of `input`. The rest must be given again, with what follows it. While it is within a body, it
  // must get the same exchange; otherwise a blank one.
  Progress read(std::string_view& input, Exchange& exchange, const http::Options& limits);

  // The status that a refused request gets. Nothing can be read after that.
  [[nodiscard]] int refusal() const noexcept { return refusal_; }

 private:
  class Parser;

  Progress read_head(std::string_view& input, Exchange& exchange, const http::Options& limits);
  Progress read_body(Parser& parser, std::string_view& input);
  [[nodiscard]] bool is_worth_parsing(std::string_view head, std::size_t limit) noexcept;
  Progress refuse(int status) noexcept;

  std::unique_ptr<Parser> body_parser_;
  std::size_t parsed_size_ = 0;    // of the unfinished head, when it was last parsed
  std::size_t searched_size_ = 0;  // and when it was last searched for its end
  int refusal_ = 0;
};

// "Not Found" for 404, and empty for a status without a name.
std::string_view reason_phrase(int status) noexcept;

}  // namespace rondo::detail
