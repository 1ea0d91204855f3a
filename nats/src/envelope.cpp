#include "envelope.hpp"

#include <array>
#include <rondo/detail/scheduled.hpp>

namespace rondo::nats::detail {
namespace {

// Reads the unsigned integers with which an array starts, and stops at anything else.
template <std::size_t Count>
struct LeadingNumbers : msgpack::null_visitor {
  explicit LeadingNumbers(std::string_view payload) { msgpack::parse(payload.data(), payload.size(), *this); }

  bool start_array(std::uint32_t /*size*/) { return !std::exchange(in_array, true); }
  bool start_map(std::uint32_t /*size*/) { return false; }
  bool start_array_item() { return items++ == found; }
  bool visit_positive_integer(std::uint64_t number) {
    if (!in_array) return false;
    numbers[found++] = number;
    return !is_complete();
  }
  [[nodiscard]] bool is_complete() const noexcept { return found == Count; }

  std::array<std::uint64_t, Count> numbers{};
  std::size_t found = 0;
  std::size_t items = 0;
  bool in_array = false;
};

std::chrono::milliseconds bounded_milliseconds(std::uint64_t count) {
  if (count == 0) return {};
  return std::chrono::ceil<std::chrono::milliseconds>(
      to_delay(std::chrono::duration<std::uint64_t, std::milli>(count)));
}

}  // namespace

std::string encode_request(RequestHead head, std::string_view arguments) {
  Bytes bytes;
  msgpack::packer(bytes).pack_array(3).pack(head.timeout.count()).pack(head.heartbeat.count());
  return std::move(bytes.text.append(arguments));
}

std::optional<RequestHead> head_of_request(std::string_view request) {
  const LeadingNumbers<2> head(request);
  if (!head.is_complete()) return std::nullopt;
  return RequestHead{bounded_milliseconds(head.numbers[0]), bounded_milliseconds(head.numbers[1])};
}

std::optional<Status> status_of_reply(std::string_view reply) {
  const LeadingNumbers<1> head(reply);
  if (!head.is_complete() || head.numbers[0] > static_cast<unsigned>(Status::working)) return std::nullopt;
  return static_cast<Status>(head.numbers[0]);
}

}  // namespace rondo::nats::detail
