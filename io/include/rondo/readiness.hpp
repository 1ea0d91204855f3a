// Waiting for a descriptor that belongs to other code, such as a database's client library.
#pragma once

#include <rondo/promise.hpp>
#include <stop_token>

namespace rondo {

// Resolves when a read from `fd` would not block: it has bytes, has ended or has failed. The caller owns `fd`, whose
// flags are left alone, and may close it between waits. It rejects with bad_file_descriptor if `fd` is not open.
Promise<void> wait_readable(int fd, const std::stop_token& token = {}, detail::Site site = detail::Site::current());

// The same for a write.
Promise<void> wait_writable(int fd, const std::stop_token& token = {}, detail::Site site = detail::Site::current());

}  // namespace rondo
