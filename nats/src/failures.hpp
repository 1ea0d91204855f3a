// libnats's failures as Rondo reports them, and where a failure goes that nobody listens for.
#pragma once

#include <nats/nats.h>

#include <exception>
#include <rondo/nats/error.hpp>

namespace rondo::nats::detail {

// Its text never holds a URL or a credential.
std::exception_ptr failure_from(natsStatus status, const char* what) noexcept;
void check_connecting(natsStatus status);

void report_to_stderr(const std::exception_ptr& failure) noexcept;

}  // namespace rondo::nats::detail
