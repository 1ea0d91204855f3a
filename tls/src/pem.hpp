// Reading PEM files. Each call blocks, and a failure throws an Error that begins with `what` and names the file.
#pragma once

#include <filesystem>
#include <string>

#include "openssl.hpp"

namespace rondo::detail {

// At least one, in the file's order.
OpenSslPtr<STACK_OF(X509)> read_certificates(const std::filesystem::path& path, const std::string& what);

OpenSslPtr<EVP_PKEY> read_key(const std::filesystem::path& path, const std::string& what);

}  // namespace rondo::detail
