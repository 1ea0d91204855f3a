// Bytes that have arrived and that no read has taken, and the finding of lines and records in them.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <optional>
#include <rondo/detail/promise_state.hpp>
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
  [[nodiscard, gnu::always_inline]] Match find(Record& record, bool has_ended) const noexcept {
    if (record.kind != Record::Kind::line) return find_other(record, has_ended);
    const std::size_t at = view().find('\n', record.searched);
    if (at == std::string_view::npos) return match_without_delimiter(record, has_ended);
    return within_limit(record, at != 0 && view()[at - 1] == '\r' ? at - 1 : at, at + 1);
  }
  // For a match that is neither found nor incomplete.
  [[nodiscard]] std::exception_ptr failure(const Record& record, const Match& match, LazyText subject) const noexcept;

  // T is a string, or an optional one. If it throws, nothing is taken.
  template <class T>
  T take(const Match& match) {
    if (match.kind == Match::Kind::end) return {};
    return take(match.length, match.consumed);
  }
  std::string take(std::size_t length, std::size_t consumed);

  // The same, made in the place where a promise keeps it: moving a string that has just been written stalls the CPU.
  template <class T>
  void take_into(State<T>& state, const Match& match) {
    if (match.consumed == size()) return state.fulfil(take<T>(match));
    state.fulfil(std::string_view(bytes_.data() + start_, match.length));
    start_ += match.consumed;
  }

 private:
  static Match within_limit(const Record& record, std::size_t length, std::size_t consumed) noexcept {
    return {length <= record.size ? Match::Kind::whole : Match::Kind::too_long, length, consumed};
  }

  [[nodiscard]] std::string_view view() const noexcept { return {bytes_.data() + start_, size()}; }
  [[nodiscard]] Match find_other(Record& record, bool has_ended) const noexcept;
  [[nodiscard]] Match match_without_delimiter(Record& record, bool has_ended) const noexcept;

  std::string bytes_;
  std::size_t start_ = 0;
};

}  // namespace rondo::detail
