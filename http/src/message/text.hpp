// HTTP's text is ASCII, whatever the locale.
#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <string>
#include <string_view>

namespace rondo::detail {

constexpr char ascii_lower(char letter) noexcept {
  return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
}

constexpr bool same_letters(std::string_view left, std::string_view right) noexcept {
  const auto same = [](char one, char other) { return ascii_lower(one) == ascii_lower(other); };
  return left.size() == right.size() && (left == right || std::ranges::equal(left, right, same));
}

constexpr bool is_ascii_digit(char letter) noexcept { return letter >= '0' && letter <= '9'; }

constexpr bool is_alphanumeric(char letter) noexcept {
  return is_ascii_digit(letter) || (ascii_lower(letter) >= 'a' && ascii_lower(letter) <= 'z');
}

// A tab counts as white space.
constexpr bool is_control(char letter) noexcept {
  return (static_cast<unsigned char>(letter) < ' ' && letter != '\t') || letter == '\x7f';
}

inline bool has_control(std::string_view text) noexcept {
  return std::ranges::any_of(text, [](char letter) { return is_control(letter); });
}

// The letters, the digits and some marks.
class Alphabet {
 public:
  consteval explicit Alphabet(std::string_view marks) {
    for (std::size_t code = 0; code < has_.size(); ++code) has_[code] = is_alphanumeric(static_cast<char>(code));
    for (const char mark : marks) has_[static_cast<unsigned char>(mark)] = true;
  }

  [[nodiscard]] bool spells(std::string_view text) const noexcept {
    return std::ranges::all_of(text, [this](char letter) { return has_[static_cast<unsigned char>(letter)]; });
  }

 private:
  std::array<bool, 256> has_{};
};

inline constexpr Alphabet token_alphabet("-_.!#$%&'*+^`|~");
inline constexpr Alphabet host_alphabet(".:-_[]%~!$&'()*+,;=");

// Grows `text` once for all the pieces.
template <std::same_as<std::string_view>... Pieces>
void append_all(std::string& text, Pieces... pieces) {
  const std::size_t size = text.size();
  text.resize((size + ... + pieces.size()));
  char* next = text.data() + size;
  ((next = std::copy(pieces.begin(), pieces.end(), next)), ...);
}

}  // namespace rondo::detail
