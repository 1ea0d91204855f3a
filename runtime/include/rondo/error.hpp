// How Rondo reports failures.
#pragma once

#include <concepts>
#include <cstdint>
#include <exception>
#include <rondo/detail/callback.hpp>
#include <string>
#include <string_view>
#include <system_error>
#include <type_traits>

namespace rondo {

// NOLINTNEXTLINE(readability-identifier-naming): named after std::errc
enum class errc : std::uint8_t {
  cancelled = 1,
  timed_out,
  closed,
  queue_full,
  broken_promise,
  worker_exited,
  wrong_thread,
  no_loop,
};

const std::error_category& error_category() noexcept;

inline std::error_code make_error_code(errc code) noexcept { return {static_cast<int>(code), error_category()}; }

// Its code equals a std::errc for what the system refused, and otherwise a rondo::errc.
class Error : public std::system_error {
 public:
  Error(std::error_code code, const std::string& what) : std::system_error(code, what) {}
  Error(std::errc code, const std::string& what) : Error(std::make_error_code(code), what) {}
};

// The text of any failure, for a log.
std::string describe(const std::exception_ptr& failure);

// The same, followed by lines with its type, the awaits and jobs that it has passed through, and its causes.
std::string explain(const std::exception_ptr& failure);

// The code of an Error, to compare without a rethrow. Any other failure, or none, gives a code that is false.
std::error_code error_code_of(const std::exception_ptr& failure) noexcept;

namespace detail {

// A parameter that takes a text, or a function that puts one together. It lets the callee deal with a lack of memory.
class LazyText {
 public:
  template <std::convertible_to<std::string_view> Text>
  LazyText(const Text& text) noexcept : compose_([view = std::string_view(text)] { return std::string(view); }) {}
  template <std::invocable Compose>
  LazyText(const Compose& compose) noexcept : compose_([&compose] { return std::string(compose()); }) {}

  [[nodiscard]] std::string text() { return compose_(); }

 private:
  Callback<std::string()> compose_;
};

// What describe() copies. It lives as long as the failure.
const char* text_of(const std::exception_ptr& failure) noexcept;

// On standard error. Without memory it prints only the failure's text.
void print_explained(LazyText subject, const std::exception_ptr& failure) noexcept;

bool is_cancellation(const std::exception_ptr& failure) noexcept;
bool is_bad_alloc(const std::exception_ptr& failure) noexcept;

// One std::bad_alloc for everybody, since libstdc++ has room for only a few hundred exceptions without memory.
std::exception_ptr lack_of_memory() noexcept;

// Each of these gives that if there is no memory for its Error.
std::exception_ptr make_failure(std::error_code code, LazyText what) noexcept;
std::exception_ptr make_failure(std::errc code, LazyText what) noexcept;
// What an operation rejects with when its stop token is stopped.
std::exception_ptr cancellation_of(LazyText operation) noexcept;

}  // namespace detail
}  // namespace rondo

template <>
struct std::is_error_code_enum<rondo::errc> : std::true_type {};
