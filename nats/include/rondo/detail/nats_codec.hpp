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

// The stream that msgpack writes to.
struct Bytes {
  void write(const char* data, std::size_t size) {
    if (size != 0) text.append(data, size);
  }
  std::string text;
};

template <class T>
constexpr void require_owning();

// Stands in for the packer of MSGPACK_DEFINE, which names a class's members even if they are private.
struct MemberCheck : msgpack::packer<Bytes> {
  template <class Member>
  MemberCheck& pack(const Member& /*member*/) {
    require_owning<Member>();
    return *this;
  }
};

template <class T>
void check_members(const T& value, MemberCheck& check) {
  value.msgpack_pack(check);
}

template <class... Ts>
std::tuple<Ts...> as_standard_tuple(msgpack::type::tuple<Ts...>* tuple);

// Refuses what msgpack decodes as a pointer into the payload.
struct OwningRule {
  static constexpr bool accepts_reference_fields = true;

  template <class T>
  static consteval Verdict verdict() {
    if constexpr (std::is_same_v<T, msgpack::object> || std::is_same_v<T, msgpack::object::with_zone> ||
                  std::is_same_v<T, msgpack::type::raw_ref> || std::is_same_v<T, msgpack::type::v4raw_ref> ||
                  std::is_same_v<T, msgpack::type::ext_ref> || std::is_same_v<T, std::string_view>) {
      return Verdict::no;
    } else if constexpr (requires(const T& value, msgpack::object object, msgpack::zone zone, MemberCheck check) {
                           value.msgpack_object(&object, zone);
                           value.msgpack_pack(check);
                         }) {
      [[maybe_unused]] const auto instantiated = &check_members<T>;
      return Verdict::yes;
    } else if constexpr (requires(T* tuple) { as_standard_tuple(tuple); }) {
      return holds_throughout<OwningRule, decltype(as_standard_tuple(static_cast<T*>(nullptr)))>() ? Verdict::yes
                                                                                                   : Verdict::no;
    } else {
      return Verdict::ask_parts;
    }
  }
};

template <class T>
constexpr void require_owning() {
  static_assert(holds_throughout<OwningRule, T>(),
                "rondo: this type would point into a message that is freed once it is decoded. It is or holds a "
                "msgpack::object, raw_ref, v4raw_ref, ext_ref or a string_view. Use an owning type, such as "
                "std::string, std::vector<char> or msgpack::type::ext.");
}

template <class... Ts>
consteval void require_transferable() {
  require_sendable<Ts...>();
  (require_owning<std::conditional_t<Sendable<Ts>, Stored<Ts>, int>>(), ...);  // one message for one mistake
  static_assert((std::default_initializable<Stored<Ts>> && ...),
                "rondo: a value that comes from another process is decoded into a default-constructed one");
}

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
