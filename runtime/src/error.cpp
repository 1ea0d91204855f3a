#include <uv.h>

#include <rondo/detail/failure_scope.hpp>
#include <rondo/detail/no_destructor.hpp>
#include <rondo/detail/platform.hpp>
#include <rondo/error.hpp>

namespace rondo {
namespace {

class RondoCategory final : public std::error_category {
 public:
  [[nodiscard]] const char* name() const noexcept override { return "rondo"; }

  [[nodiscard]] std::string message(int code) const override {
    switch (static_cast<errc>(code)) {
      case errc::cancelled: return "cancelled";
      case errc::timed_out: return "timed out";
      case errc::closed: return "closed";
      case errc::queue_full: return "queue full";
      case errc::broken_promise: return "broken promise";
      case errc::worker_exited: return "worker exited";
      case errc::wrong_thread: return "wrong thread";
      case errc::no_loop: return "no loop";
    }
    return "unknown error";
  }

  [[nodiscard]] std::error_condition default_error_condition(int code) const noexcept override {
    if (static_cast<errc>(code) == errc::cancelled) return std::errc::operation_canceled;
    if (static_cast<errc>(code) == errc::timed_out) return std::errc::timed_out;
    return {code, *this};
  }
};

// For libuv's codes that have no errno, such as those of name resolution.
class LibuvCategory final : public std::error_category {
 public:
  [[nodiscard]] const char* name() const noexcept override { return "libuv"; }
  [[nodiscard]] std::string message(int code) const override { return uv_strerror(code); }
};

}  // namespace

const std::error_category& error_category() noexcept {
  static const detail::NoDestructor<RondoCategory> category;
  return category.value;
}

std::string describe(const std::exception_ptr& failure) { return detail::text_of(failure); }

const char* detail::text_of(const std::exception_ptr& failure) noexcept {
  if (!failure) return "no failure";
  try {
    std::rethrow_exception(failure);
  } catch (const std::exception& exception) {
    return exception.what();
  } catch (...) {
    return "an exception that is not a std::exception";
  }
}

std::error_code error_code_of(const std::exception_ptr& failure) noexcept {
  if (!failure) return {};
  try {
    std::rethrow_exception(failure);
  } catch (const Error& error) {
    return error.code();
  } catch (...) {
    return {};
  }
}

namespace detail {

static constinit thread_local const FailureScope* innermost_failure = nullptr;

// Not inlined: g++ loses sight of the destructor, and warns that the address of a local is left behind.
[[gnu::noinline]] FailureScope::FailureScope(std::exception_ptr failure) noexcept
    : failure_(std::move(failure)), outer_(std::exchange(innermost_failure, this)) {}

FailureScope::~FailureScope() { innermost_failure = outer_; }

std::exception_ptr FailureScope::current() noexcept {
  return innermost_failure != nullptr ? innermost_failure->failure_ : nullptr;
}

bool is_cancellation(const std::exception_ptr& failure) noexcept { return error_code_of(failure) == errc::cancelled; }

bool is_bad_alloc(const std::exception_ptr& failure) noexcept {
  if (!failure) return false;
  try {
    std::rethrow_exception(failure);
  } catch (const std::bad_alloc&) {
    return true;
  } catch (...) {
    return false;
  }
}

std::exception_ptr lack_of_memory() noexcept {
  static const NoDestructor<std::exception_ptr> failure(std::make_exception_ptr(std::bad_alloc()));
  return failure.value;
}

std::exception_ptr make_failure(std::error_code code, LazyText what) noexcept {
  try {
    return std::make_exception_ptr(Error(code, what.text()));
  } catch (const std::bad_alloc&) {
    return lack_of_memory();
  }
}

std::exception_ptr make_failure(std::errc code, LazyText what) noexcept {
  return make_failure(std::make_error_code(code), std::move(what));
}

std::exception_ptr cancellation_of(LazyText operation) noexcept {
  return make_failure(errc::cancelled, [&] { return operation.text() + " was stopped through its stop token"; });
}

std::exception_ptr make_uv_failure(int status, LazyText what) noexcept {
  static const NoDestructor<LibuvCategory> libuv_category;
  if (status > UV_EAI_ADDRFAMILY) return make_failure(static_cast<std::errc>(-status), std::move(what));
  return make_failure({status, libuv_category.value}, std::move(what));
}

}  // namespace detail
}  // namespace rondo
