// Values, requests and replies as MessagePack. docs/cluster.md specifies the format.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <msgpack.hpp>
#include <rondo/nats/error.hpp>
#include <rondo/result.hpp>
#include <rondo/sendable.hpp>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>

namespace rondo::nats::detail {

// The first element of a reply.
enum class Status : std::uint8_t { value, exception, undecodable, overloaded, too_large, abandoned, working };

template <class... Ts>
consteval void require_transferable() {
  require_sendable<Ts...>();
  static_assert((std::default_initializable<Stored<Ts>> && ...),
                "rondo: a value that comes from another process is decoded into a default-constructed one");
}

// The stream that msgpack writes to.
struct Bytes {
  void write(const char* data, std::size_t size) {
    if (size != 0) text.append(data, size);
  }
  std::string text;
};

// The values, one after the other.
template <class... Ts>
std::string encode(const Ts&... values) {
  Bytes bytes;
  (msgpack::pack(bytes, values), ...);
  return std::move(bytes.text);
}

template <class T>
std::string encode_reply(Status status, const T& value) {
  if constexpr (std::is_same_v<T, Nothing>) {
    return encode_reply(status, msgpack::type::nil_t());
  } else {
    const auto code = static_cast<unsigned>(status);
    return encode(std::tie(code, value));
  }
}

// These throw for what is not as expected. The result of unpack() points into `payload`.
msgpack::object_handle unpack(std::string_view payload);
const msgpack::object* elements(const msgpack::object& array, std::size_t count);

// Inside a handler for what they or a conversion threw: says what was wrong with the payload. Rethrows bad_alloc.
std::string decoding_fault();

enum class Part : std::uint8_t { whole, value_of_reply };

// name() says what the payload is, for the text of the error.
template <class T, class Name>
T decode(std::string_view payload, Part part, Name name) {
  try {
    const msgpack::object_handle whole = unpack(payload);
    T value{};
    (part == Part::value_of_reply ? elements(*whole, 2)[1] : *whole).convert(value);
    return value;
  } catch (...) {
    throw Error(errc::undecodable, name() + " " + decoding_fault());
  }
}

template <class... Args>
void decode_arguments(std::string_view request, std::tuple<Args...>& args) {
  const msgpack::object_handle whole = unpack(request);
  [[maybe_unused]] const msgpack::object* next = elements(elements(*whole, 3)[2], sizeof...(Args));
  std::apply([&](Args&... each) { ((next++)->convert(each), ...); }, args);
}

}  // namespace rondo::nats::detail
