#include "failures.hpp"

#include <cstdio>
#include <format>
#include <string>

namespace rondo::nats::detail {

std::string_view last_detail(natsStatus status) noexcept {
  natsStatus last = NATS_OK;
  const char* text = nats_GetLastError(&last);
  if (text == nullptr || last != status) return {};
  std::string_view detail = text;
  if (detail.starts_with('(')) detail.remove_prefix(detail.find("): ") + 3);  // a place in libnats's source
  return detail;
}

std::exception_ptr failure_from(natsStatus status, const char* what) noexcept try {
  const std::string_view name = natsStatus_GetText(status);
  const std::string_view detail =
      status == NATS_SECURE_CONNECTION_WANTED ? "TLS is demanded, and the server does not use it" : last_detail(status);
  const std::string text = detail.empty() || detail == name ? std::format("{} ({})", what, name)
                                                            : std::format("{} ({}: {})", what, name, detail);
  switch (status) {
    case NATS_CONNECTION_AUTH_FAILED:
    case NATS_NOT_PERMITTED: return make_failure(std::errc::permission_denied, text);
    case NATS_INVALID_ARG: return make_failure(std::errc::invalid_argument, text + "; check the URLs and the options");
    case NATS_SLOW_CONSUMER: return make_failure(rondo::errc::queue_full, text);
    case NATS_MAX_PAYLOAD: return make_failure(errc::too_large, text);
    case NATS_NO_MEMORY: return make_failure(std::errc::not_enough_memory, text);
    default: return make_failure(errc::disconnected, text);
  }
} catch (const std::bad_alloc&) {
  return lack_of_memory();
}

void check_connecting(natsStatus status) {
  if (status != NATS_OK) std::rethrow_exception(failure_from(status, "nats::connect failed"));
}

bool is_unreachable(natsStatus status) noexcept {
  return status == NATS_NO_SERVER || status == NATS_TIMEOUT || status == NATS_IO_ERROR || status == NATS_SYS_ERROR ||
         status == NATS_CONNECTION_CLOSED;
}

void report_to_stderr(const std::exception_ptr& failure) noexcept {
  std::fprintf(stderr, "rondo: %s\n", text_of(failure));
}

}  // namespace rondo::nats::detail
