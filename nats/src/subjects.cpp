#include "subjects.hpp"

#include <charconv>
#include <format>

#include "random.hpp"

namespace rondo::nats::detail {
namespace {

// Escaped, a name stays far below the 4,096 bytes that a server allows in a line of its protocol.
constexpr std::size_t longest_name = 255;
constexpr std::string_view hex_digits = "0123456789ABCDEF";

std::string with_name(std::string subject, std::string_view name) {
  if (name.empty() || name.size() > longest_name) {
    throw Error(std::errc::invalid_argument,
                std::format("nats: the name of a function or a channel must have 1 to {} bytes, not {}", longest_name,
                            name.size()));
  }
  for (const char c : name) {
    if ((c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_' || c == '-') {
      subject += c;
    } else {
      const auto byte = static_cast<unsigned char>(c);
      subject += {'%', hex_digits[byte / 16], hex_digits[byte % 16]};
    }
  }
  return subject;
}

}  // namespace

std::string call_subject(std::string_view name) { return with_name("rondo.call.", name); }

std::string broadcast_subject(std::string_view name) { return with_name("rondo.broadcast.", name); }

std::string unique_subject() {
  const SystemRandom random;
  return std::format("_INBOX.{:016X}{:08X}", random(), random() >> 32U);
}

std::uint64_t NumberedSubjects::number_in(std::string_view subject) noexcept {
  std::uint64_t number = 0;
  std::from_chars(subject.data() + (subject.rfind('.') + 1), subject.data() + subject.size(), number);
  return number;
}

}  // namespace rondo::nats::detail
