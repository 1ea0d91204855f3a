// The part of a request or a reply that a loop reads and writes without knowing the function's type.
#pragma once

#include <chrono>
#include <optional>
#include <rondo/detail/nats_codec.hpp>
#include <string>
#include <string_view>

namespace rondo::nats::detail {

struct RequestHead {
  std::chrono::milliseconds timeout;
  std::chrono::milliseconds heartbeat;  // zero for none
};

std::string encode_request(RequestHead head, std::string_view arguments);

// These look at the first few bytes only.
std::optional<RequestHead> head_of_request(std::string_view request);
std::optional<Status> status_of_reply(std::string_view reply);

}  // namespace rondo::nats::detail
