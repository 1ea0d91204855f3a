#include <rondo/nats/error.hpp>
#include <string>

namespace rondo::nats {
namespace {

class Category final : public std::error_category {
 public:
  [[nodiscard]] const char* name() const noexcept override { return "rondo.nats"; }

  [[nodiscard]] std::string message(int code) const override {
    switch (static_cast<errc>(code)) {
      case errc::no_responder: return "no responder";
      case errc::overloaded: return "responder overloaded";
      case errc::responder_lost: return "responder lost";
      case errc::disconnected: return "disconnected";
      case errc::too_large: return "payload too large";
      case errc::undecodable: return "undecodable payload";
      case errc::remote_exception: return "remote exception";
    }
    return "unknown error";
  }
};

}  // namespace

const std::error_category& error_category() noexcept {
  static const Category category;
  return category;
}

}  // namespace rondo::nats
