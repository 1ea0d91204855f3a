// Bytes that have arrived and that no read has taken, and the finding of lines and records in them.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <optional>
#include <rondo/error.hpp>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

namespace rondo::detail {

inline constexpr std::size_t default_record_limit = std::size_t{1} << 20U;

// A parameter that takes a character or a text.
struct Delimiter {
  Delimiter(std::same_as<char> auto character) : text(1, character) {}
  Delimiter(const std::convertible_to<std::string_view> auto& given) : text(std::string_view(given)) {}

  std::string text;
};

// What one read asks for.
struct Record {
  enum class Kind : std::uint8_t { any, line, delimited, exact };

  // "read_line", for example.
  [[nodiscard]] const char* operation() const noexcept;

  Kind kind = Kind::any;
  std::size_t size = 0;  // the most for a line or a delimited record, and the count for an exact one
  std::string delimiter = {};
  std::size_t searched = 0;  // so that a long record that comes in pieces is not searched again
};

class UnreadBytes {
 public:
  struct Match {
    enum class Kind : std::uint8_t { incomplete, whole, end, too_long, cut_short, no_delimiter };

    [[nodiscard]] bool is_incomplete() const noexcept { return kind == Kind::incomplete; }
    [[nodiscard]] bool is_found() const noexcept { return kind == Kind::whole || kind == Kind::end; }

    Kind kind = Kind::incomplete;
    std::size_t length = 0;
    std::size_t consumed = 0;  // with the delimiter
  };

  UnreadBytes() = default;
  explicit UnreadBytes(std::string bytes) noexcept : bytes_(std::move(bytes)) {}

  [[nodiscard]] std::size_t size() const noexcept { return bytes_.size() - start_; }
  [[nodiscard]] bool empty() const noexcept { return size() == 0; }

  // To append to. Nothing else about it may change.
  std::string& buffer() noexcept;
  void clear() noexcept;

  // Nothing may be taken between two calls for the same record.
  [[nodiscard]] Match find(Record& record, bool has_ended) const noexcept;
  // For a match that is neither found nor incomplete.
  [[nodiscard]] std::exception_ptr failure(const Record& record, const Match& match, LazyText subject) const noexcept;

  // T is a string, or an optional one. If it throws, nothing is taken.
  template <class T>
  T take(const Match& match) {
    if (match.kind == Match::Kind::end) return {};
    return take(match.length, match.consumed);
  }
  std::string take(std::size_t length, std::size_t consumed);

 private:
  std::string bytes_;
  std::size_t start_ = 0;
};

}  // namespace rondo::detail
