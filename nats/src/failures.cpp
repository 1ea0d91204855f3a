#include "failures.hpp"

#include <cstdio>
#include <string>

namespace rondo::nats::detail {

std::exception_ptr failure_from(natsStatus status, const char* what) noexcept try {
  std::string text = std::string(what) + " (" + natsStatus_GetText(status) + ")";
  switch (status) {
    case NATS_CONNECTION_AUTH_FAILED:
    case NATS_NOT_PERMITTED: return make_failure(std::errc::permission_denied, text);
    case NATS_INVALID_ARG: return make_failure(std::errc::invalid_argument, text + "; check the URLs and the options");
    case NATS_SLOW_CONSUMER: return make_failure(rondo::errc::queue_full, text);
    case NATS_NO_MEMORY: return make_failure(std::errc::not_enough_memory, text);
    case NATS_SSL_ERROR:
      // libnats's other details may quote part of a URL, and so a password.
      if (const char* detail = nats_GetLastError(nullptr)) text.append(" ").append(detail);
      [[fallthrough]];
    default: return make_failure(errc::disconnected, text);
  }
} catch (const std::bad_alloc&) {
  return lack_of_memory();
}

void check_connecting(natsStatus status) {
  if (status != NATS_OK) std::rethrow_exception(failure_from(status, "nats::connect failed"));
}

void report_to_stderr(const std::exception_ptr& failure) noexcept {
  std::fprintf(stderr, "rondo: %s\n", text_of(failure));
}

}  // namespace rondo::nats::detail
