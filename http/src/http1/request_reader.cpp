// Beast does the parsing. What it lets through, and a proxy might read differently, is refused here:
//
//  - repeated or listed lengths; any transfer coding but one "chunked"; a coding beside a length, or in HTTP/1.0
//  - a missing, repeated or malformed Host; folded header lines
//  - bare line feeds and control characters in chunk extensions; extensions and trailers without bound
//
// Beast's header limit counts each call apart, so a head is only ever given to a new parser, from its first byte.
#include "request_reader.hpp"

// Beast 1.81 asserts that five bytes are there when it resumes a last chunk, of which a client may have sent four.
#define BOOST_DISABLE_ASSERTS
#include <boost/beast/http/basic_parser.hpp>
#include <boost/beast/http/status.hpp>

#include "message/text.hpp"

namespace rondo::detail {
namespace {

namespace beast = boost::beast;
using beast::error_code;
using BeastError = beast::http::error;
using BeastView = beast::string_view;

constexpr std::string_view line_end = "\r\n";
constexpr std::size_t nowhere = std::string_view::npos;

std::string_view from_beast(BeastView text) noexcept { return {text.data(), text.size()}; }

// Beast calls both a malformed version and another protocol's a bad version.
bool names_another_version(std::string_view head) noexcept {
  constexpr std::string_view prefix = " HTTP/";
  const std::size_t at = head.find(' ', head.find(' ') + 1);  // after the method and the target
  if (at == nowhere || !head.substr(at).starts_with(prefix)) return false;
  const std::string_view number = head.substr(at + prefix.size(), 3);
  return number.size() == 3 && is_ascii_digit(number[0]) && number[1] == '.' && is_ascii_digit(number[2]) &&
         number != "1.0" && number != "1.1";
}

// Beast waits for more of a chunk's header even when that has ended in a bare line feed, or inside a quoted string.
bool can_never_be_a_chunk_header(std::string_view rest) noexcept {
  if (rest.starts_with(line_end)) rest.remove_prefix(line_end.size());
  const std::size_t feed = rest.find('\n');
  if (feed == nowhere) return false;
  const char after_zeros = ascii_lower(rest[rest.find_first_not_of('0')]);
  const bool is_last = !is_alphanumeric(after_zeros);
  return !is_last || feed == 0 || rest[feed - 1] != '\r' || rest.ends_with("\n\n") || rest.ends_with("\r\n\r\n");
}

}  // namespace

class RequestReader::Parser final : public beast::http::basic_parser<true> {
 public:
  Parser(Exchange& exchange, const http::Options& limits) : exchange_(&exchange), limits_(&limits) {
    header_limit(static_cast<std::uint32_t>(limits.max_header_bytes));
    body_limit(limits.max_body_bytes);
  }
  Parser(Parser&&) = default;

  std::size_t feed(std::string_view input, error_code& error) {
    return put(boost::asio::const_buffer(input.data(), input.size()), error);
  }

  [[nodiscard]] int status_for(const error_code& error) const noexcept {
    if (verdict_ != 0) return verdict_;
    if (error == BeastError::body_limit) return 413;
    if (error == BeastError::header_limit) return exchange_->target_.empty() ? 414 : 431;
    return 400;
  }

  // Counts `used` more bytes of the body as it is on the wire. Chunks of one byte take six, which must pass.
  [[nodiscard]] bool framing_outweighs_body(std::size_t used) noexcept {
    wire_size_ += used;
    return wire_size_ > (8 * exchange_->body_.size()) + limits_->max_header_bytes;
  }

  [[nodiscard]] std::size_t header_bytes_limit() const noexcept { return limits_->max_header_bytes; }

 private:
  void refuse(int status, error_code& error) noexcept {
    verdict_ = status;
    error = BeastError::bad_value;
  }

  void on_request_impl(beast::http::verb verb, BeastView method, BeastView target, int version,
                       error_code& error) override {
    exchange_->method_ = from_beast(method);
    exchange_->target_ = from_beast(target);
    exchange_->is_http10 = version == 10;
    if (verb == beast::http::verb::connect) return refuse(501, error);  // a 200 would start a tunnel
    if (target.front() != '/' && target != "*" && target.find("://") == nowhere) refuse(400, error);
  }

  void on_field_impl(beast::http::field field, BeastView name, BeastView text, error_code& error) override {
    using Field = beast::http::field;
    // Beast has seen the line's end and the byte after it.
    const char* feed = name.data() + name.size();
    while (*feed != '\n') ++feed;
    if (feed[1] == ' ' || feed[1] == '\t') return refuse(400, error);

    const std::string_view value = from_beast(text);
    if (is_header_done()) {  // a trailer, which must not pass for a header
      trailer_size_ += name.size() + value.size() + line_end.size();
      if (trailer_size_ > limits_->max_header_bytes) refuse(431, error);
      return;
    }
    exchange_->headers_.push_back({from_beast(name), value});
    if (field == Field::host) {
      if (std::exchange(has_host_, true) || !host_alphabet.spells(value)) refuse(400, error);
    } else if (field == Field::content_length || field == Field::transfer_encoding) {
      if (std::exchange(has_framing_, true)) return refuse(400, error);
      field == Field::content_length ? check_length(value, error) : check_coding(value, error);
    } else if (field == Field::expect && !exchange_->is_http10) {
      exchange_->expects_continue = true;
      if (!same_letters(value, "100-continue")) refuse(417, error);
    }
  }

  void check_length(std::string_view value, error_code& error) noexcept {
    if (!std::ranges::all_of(value, is_ascii_digit)) refuse(400, error);
  }

  void check_coding(std::string_view value, error_code& error) noexcept {
    constexpr std::string_view chunked = "chunked";
    if (exchange_->is_http10) return refuse(400, error);
    if (same_letters(value, chunked)) return;
    // With "chunked" last the framing is clear, and only the other codings are beyond this server.
    const std::size_t comma = value.rfind(',');
    const std::size_t last = comma == nowhere ? nowhere : value.find_first_not_of(" \t", comma + 1);
    const bool is_framed = last != nowhere && same_letters(value.substr(last), chunked) &&
                           std::ranges::search(value.substr(0, comma), chunked, {}, ascii_lower).empty();
    refuse(is_framed ? 501 : 400, error);
  }

  void on_header_impl(error_code& error) override {
    if (!has_host_ && !exchange_->is_http10) return refuse(400, error);
    exchange_->keeps_alive = keep_alive();
  }

  void on_chunk_header_impl(std::uint64_t /*size*/, BeastView extensions, error_code& error) override {
    if (has_control(from_beast(extensions))) refuse(400, error);
  }

  // Nothing is reserved for a length that the client has only announced.
  std::size_t on_body_impl(BeastView bytes, error_code& /*error*/) override {
    exchange_->body_.append(from_beast(bytes));
    return bytes.size();
  }

  std::size_t on_chunk_body_impl(std::uint64_t /*remaining*/, BeastView bytes, error_code& error) override {
    return on_body_impl(bytes, error);
  }

  void on_response_impl(int /*status*/, BeastView /*reason*/, int /*version*/, error_code& /*error*/) override {}
  void on_body_init_impl(const boost::optional<std::uint64_t>& /*length*/, error_code& /*error*/) override {}
  void on_finish_impl(error_code& /*error*/) override {}

  Exchange* exchange_;
  const http::Options* limits_;
  std::size_t wire_size_ = 0;
  std::size_t trailer_size_ = 0;
  int verdict_ = 0;
  bool has_host_ = false;
  bool has_framing_ = false;
};

RequestReader::RequestReader() noexcept = default;
RequestReader::~RequestReader() = default;

RequestReader::Progress RequestReader::read(std::string_view& input, Exchange& exchange, const http::Options& limits) {
  if (!body_parser_) return read_head(input, exchange, limits);
  const Progress progress = read_body(*body_parser_, input);
  if (progress != Progress::within_body) body_parser_.reset();
  return progress;
}

RequestReader::Progress RequestReader::read_head(std::string_view& input, Exchange& exchange,
                                                 const http::Options& limits) {
  while (input.starts_with(line_end)) input.remove_prefix(line_end.size());
  if (input.empty() || input == "\r") return Progress::within_head;
  if (parsed_size_ != 0 && !is_worth_parsing(input, limits.max_header_bytes)) return Progress::within_head;

  Parser parser(exchange, limits);
  error_code error;
  const std::string_view head = input.substr(0, limits.max_header_bytes);
  const std::size_t used = parser.feed(head, error);
  if (error == BeastError::need_more) {
    if (head.size() == limits.max_header_bytes) return refuse(parser.status_for(BeastError::header_limit));
    parsed_size_ = searched_size_ = head.size();
    return Progress::within_head;
  }
  if (error == BeastError::bad_version && names_another_version(head)) return refuse(505);
  if (error) return refuse(parser.status_for(error));

  parsed_size_ = 0;
  exchange.own_head(head.substr(0, used));
  input.remove_prefix(used);
  const Progress progress = read_body(parser, input);
  if (progress == Progress::within_body) body_parser_ = std::make_unique<Parser>(std::move(parser));
  return progress;
}

// A head that trickles in is parsed again only when it may have ended or has doubled, so the work stays linear.
bool RequestReader::is_worth_parsing(std::string_view head, std::size_t limit) noexcept {
  const std::size_t searched = std::exchange(searched_size_, head.size());
  const std::string_view news = head.substr(searched - std::min<std::size_t>(searched, 2));
  return head.size() >= std::min(limit, 2 * parsed_size_) || news.find("\n\r\n") != nowhere ||
         news.find("\n\n") != nowhere;
}

RequestReader::Progress RequestReader::read_body(Parser& parser, std::string_view& input) {
  while (!parser.is_done()) {
    if (input.empty()) return Progress::within_body;
    error_code error;
    const std::size_t used = parser.feed(input, error);
    input.remove_prefix(used);
    if (error == BeastError::need_more) {
      if (can_never_be_a_chunk_header(input)) return refuse(400);
      if (input.size() <= parser.header_bytes_limit()) return Progress::within_body;
      return refuse(input.find('\n', line_end.size()) != nowhere ? 431 : 413);
    }
    if (error) return refuse(parser.status_for(error));
    if (parser.framing_outweighs_body(used)) return refuse(413);
  }
  return Progress::complete;
}

RequestReader::Progress RequestReader::refuse(int status) noexcept {
  refusal_ = status;
  return Progress::refused;
}

std::string_view reason_phrase(int status) noexcept {
  const beast::http::status known = beast::http::int_to_status(static_cast<unsigned>(status));
  return known != beast::http::status::unknown ? from_beast(beast::http::obsolete_reason(known)) : "";
}

}  // namespace rondo::detail
