// Must not compile: each of these would point into a payload that has been freed.
// 8 times: rondo: this type would point into a message
#define MSGPACK_NO_BOOST
#include <map>
#include <optional>
#include <rondo/nats.hpp>
#include <vector>

namespace nats = rondo::nats;

struct Open {
  int number;
  std::optional<msgpack::type::ext_ref> extra;
  MSGPACK_DEFINE(number, extra)
};

class Closed {
  std::string_view name_;

 public:
  MSGPACK_DEFINE_MAP(name_)
};

struct Plain {
  msgpack::type::v4raw_ref bytes;
};

struct Tree {
  std::string name;
  std::vector<Tree> children;
  msgpack::type::ext extra;
  MSGPACK_DEFINE_MAP(name, children, extra)
};

void mistakes(const nats::Connection& connection, const rondo::Pool& pool) {
  const nats::RemotePool remote(connection);
  remote.run(nats::Function<msgpack::object()>("result"));
  remote.run(nats::Function<std::map<int, msgpack::object>()>("inside a container"));
  remote.run(nats::Function<msgpack::type::tuple<int, msgpack::object>()>("inside msgpack's tuple"));
  remote.run(nats::Function<Open()>("inside a struct"));
  remote.run(nats::Function<std::vector<Closed>()>("private"));
  nats::serve(connection, pool, nats::Function<void(std::vector<msgpack::object>)>("argument"),
              [](const std::vector<msgpack::object>&) {});
  nats::BroadcastChannel<msgpack::type::raw_ref>(connection, "message");
  nats::BroadcastChannel<Plain>(connection, "for an adaptor of the user's");

  remote.run(nats::Function<Tree(Tree)>("no mistake"), Tree());
}
