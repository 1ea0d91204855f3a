#include <format>
#include <rondo/detail/nats_codec.hpp>
#include <stdexcept>

namespace rondo::nats::detail {
namespace {

// Conversion recurses, so the depth is bounded.
constexpr std::size_t deepest_nesting = 64;

struct DepthCheck : msgpack::null_visitor {
  bool start_array(std::uint32_t /*size*/) { return ++depth <= deepest_nesting; }
  bool start_map(std::uint32_t size) { return start_array(size); }
  bool end_array() { return depth-- != 0; }
  bool end_map() { return end_array(); }

  std::size_t depth = 0;
};

}  // namespace

msgpack::object_handle unpack(std::string_view payload) {
  // msgpack allocates for as many elements as a header claims. This pass allocates for none, and shows that each is
  // really there, so that memory is bounded by the payload's size.
  DepthCheck check;
  std::size_t end = 0;
  if (!msgpack::parse(payload.data(), payload.size(), end, check) || end != payload.size()) {
    throw std::runtime_error(check.depth > deepest_nesting
                                 ? std::format("it is nested more than {} deep", deepest_nesting)
                                 : "it is not one complete MessagePack value");
  }
  return msgpack::unpack(payload.data(), payload.size(),
                         [](msgpack::type::object_type, std::size_t, void*) { return true; });
}

const msgpack::object* elements(const msgpack::object& array, std::size_t count) {
  if (array.type != msgpack::type::ARRAY) throw msgpack::type_error();
  if (array.via.array.size != count) {
    throw std::runtime_error(std::format("it has {} values in place of {}", array.via.array.size, count));
  }
  return array.via.array.ptr;
}

std::string decoding_fault() {
  try {
    throw;
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const msgpack::type_error&) {
    return "does not have the declared type";
  } catch (...) {
    return "cannot be decoded: " + describe(std::current_exception());
  }
}

}  // namespace rondo::nats::detail
