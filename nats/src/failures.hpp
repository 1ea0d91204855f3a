// libnats's failures as Rondo reports them, and where a failure goes that nobody listens for.
#pragma once

#include <nats/nats.h>

#include <exception>
#include <rondo/nats/error.hpp>
#include <string_view>

namespace rondo::nats::detail {

// What libnats adds to `status`, such as the words of the server, if that is this thread's last error.
std::string_view last_detail(natsStatus status) noexcept;

// Its text never holds a URL or a credential.
std::exception_ptr failure_from(natsStatus status, const char* what) noexcept;
void check_connecting(natsStatus status);
// Whether that status means that nothing answered, as opposed to a refusal.
bool is_unreachable(natsStatus status) noexcept;

void report_to_stderr(const std::exception_ptr& failure) noexcept;

}  // namespace rondo::nats::detail
