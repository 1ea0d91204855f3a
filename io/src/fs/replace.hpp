// Replacing a file in one step: the bytes go to a new file in the same directory, which then takes the old one's name.
#pragma once

#include <string_view>

#include "system_file.hpp"

namespace rondo::fs::impl {

// `old` is the regular file at the request's path, or is not open if there is none. Symbolic links are followed.
// False if a new file could not stand in for the old. Unless it gives true, it has changed nothing and left nothing.
[[nodiscard]] bool try_replace(const Request& request, const SystemFile& old, std::string_view bytes);

}  // namespace rondo::fs::impl
