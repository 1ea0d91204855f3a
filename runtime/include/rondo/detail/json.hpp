#pragma once

#include <string>
#include <string_view>

namespace rondo::detail {

// What goes between the quotes of a JSON string. It is safe inside an HTML script element too.
std::string escape_json(std::string_view text);

}  // namespace rondo::detail
