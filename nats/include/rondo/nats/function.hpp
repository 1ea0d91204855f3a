// The name and the type of a remote function: all that its callers and its responders share.
#pragma once

#include <rondo/nats/error.hpp>
#include <string>
#include <string_view>
#include <utility>

namespace rondo::nats {
namespace detail {

// Throws invalid_argument for a name that is empty or too long.
std::string call_subject(std::string_view name);

}  // namespace detail

template <class Signature>
class Function;

// For example: inline const nats::Function<long(long, long)> add{"add"};
template <class R, class... Args>
class Function<R(Args...)> {
 public:
  // Any 1 to 255 bytes. None of them has a meaning to NATS.
  explicit Function(std::string name) : name_(std::move(name)), subject_(detail::call_subject(name_)) {}

  [[nodiscard]] const std::string& name() const noexcept { return name_; }
  [[nodiscard]] const std::string& subject() const noexcept { return subject_; }

 private:
  std::string name_;
  std::string subject_;
};

}  // namespace rondo::nats
