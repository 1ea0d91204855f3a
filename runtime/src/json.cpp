#include <format>
#include <rondo/detail/json.hpp>

namespace rondo::detail {

std::string escape_json(std::string_view text) {
  std::string escaped;
  for (const char byte : text) {
    if (static_cast<unsigned char>(byte) < ' ' || std::string_view(R"("\<)").contains(byte)) {
      escaped += std::format("\\u{:04x}", byte);
    } else {
      escaped += byte;
    }
  }
  return escaped;
}

}  // namespace rondo::detail
