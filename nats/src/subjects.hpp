// The subjects that Rondo uses. docs/cluster.md specifies them.
#pragma once

#include <cstdint>
#include <rondo/nats/function.hpp>
#include <string>
#include <string_view>

namespace rondo::nats::detail {

inline constexpr const char* queue_group = "rondo";

// Ends the subject of a message that only tests a permission, so its refusal is no error. No escaped name holds this.
inline constexpr std::string_view permission_probe = "%probe";

// Throws as call_subject() does.
std::string broadcast_subject(std::string_view name);

// A subject that no other process uses.
std::string unique_subject();

// For another process's reply subject. A server closes the connection that sends it too long a line.
inline bool can_answer(std::string_view subject) noexcept { return !subject.empty() && subject.size() <= 1024; }

// A family of unique subjects, one for each number, that one subscription hears.
class NumberedSubjects {
 public:
  [[nodiscard]] std::string all() const { return stem_ + '*'; }
  [[nodiscard]] std::string of(std::uint64_t number) const { return stem_ + std::to_string(number); }
  [[nodiscard]] std::string probe() const { return std::string(stem_).append(permission_probe); }
  // Zero for a subject that has none.
  static std::uint64_t number_in(std::string_view subject) noexcept;

 private:
  std::string stem_ = unique_subject() + '.';
};

}  // namespace rondo::nats::detail
