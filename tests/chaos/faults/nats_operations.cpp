#include <rondo/nats.hpp>

#include "nats/server.hpp"
#include "operations.hpp"

namespace rondo::chaos {
namespace {

// Too long for a string to hold inside itself.
constexpr const char* long_text = "a text of more than a few bytes";

Promise<nats::Connection> connect_to_server() {
  const auto options = [] {
    const Shelter shelter;
    static const testing::Server server;
    return server.options();
  };
  return nats::connect(options());
}

// A failed run's service may still be in its group, and its posts on their way.
std::string unused_name() {
  static int runs = 0;
  return std::to_string(++runs);
}

// A service or a listener would hold the loop open after a failure.
struct Closer {
  ~Closer() {
    testing::failure_of([this] { connection.close(std::chrono::seconds(0)).mark_handled(); });
  }
  const nats::Connection& connection;
};

Promise<int> flush_and_close() {
  const nats::Connection connection = co_await connect_to_server();
  const std::stop_source stop;
  co_await connection.flush(stop.get_token());
  co_await connection.close();
  co_return answer;
}

using Repeat = nats::Function<std::string(std::string)>;

Promise<int> call_own_service(const Pool& pool) {
  const Repeat repeat(unused_name());
  const nats::Connection connection = co_await connect_to_server();
  const Closer closer{connection};
  const nats::Service service = nats::serve(connection, pool, repeat, [](std::string text) { return text; });
  const std::stop_source stop;
  const Promise<std::string> call = nats::RemotePool(connection).run(stop.get_token(), repeat, long_text);
  const std::string text = co_await call;
  co_await service.close();
  co_await connection.close();
  co_return text == long_text ? answer : 0;
}

// Gives `answer` for the one failure that is expected.
Promise<int> call_nobody() {
  const nats::Connection connection = co_await connect_to_server();
  const Promise<std::string> call = nats::RemotePool(connection).run(Repeat("nobody"), long_text);
  const Result<std::string> result = co_await call.settled();
  if (result) co_return 0;
  if (error_code_of(result.error()) != nats::errc::no_responder) std::rethrow_exception(result.error());
  co_await connection.close();
  co_return answer;
}

using Numbered = std::pair<int, std::string>;
using Channel = nats::BroadcastChannel<Numbered>;
constexpr int posts = 2;

// Gives 0 for a gap, and stays pending if the stream ends without a failure.
Promise<int> listen_to(const Channel& channel) {
  const PromiseAndResolver<int> heard = make_promise<int>();
  heard.promise.mark_handled();
  channel.on_error([to = heard.resolver](const std::exception_ptr& failure) { to.reject(failure); });
  channel.on_message([to = heard.resolver, count = 0](const Numbered& message) mutable {
    if (message.first != count) to.resolve(0);
    if (++count == posts) to.resolve(answer);
  });
  return heard.promise;
}

// A receive() that throws must have taken nothing.
Promise<std::optional<Numbered>> receive_or_try_again(const Channel& receiver) {
  try {
    return receiver.receive();
  } catch (const std::bad_alloc&) {
    return receiver.receive();
  }
}

// A gap, or an end without a failure, gives no answer and no cause.
Promise<int> post_and_receive() {
  const std::string name = unused_name();
  const nats::Connection connection = co_await connect_to_server();
  const Closer closer{connection};
  const Channel sender(connection, name);
  const Channel receiver(connection, name);
  const Channel listener(connection, name);
  const Promise<int> listening = listen_to(listener);
  for (int number = 0; number < posts; ++number) sender.post({number, long_text});
  const Result<int> heard = co_await listening.settled();
  for (int number = 0; number < posts; ++number) {
    const std::optional<Numbered> message = co_await receive_or_try_again(receiver);
    if (!message || message->first != number) co_return 0;
  }
  co_await connection.close();
  co_return *heard;
}

}  // namespace

std::vector<Operation> nats_operations() {
  return {
      {"Connection", [](auto&) { return flush_and_close(); }},
      {"ServedCall", [](auto& around) { return call_own_service(around.pool); }},
      {"UnservedCall", [](auto&) { return call_nobody(); }},
      {"Broadcast", [](auto&) { return post_and_receive(); }},
  };
}

}  // namespace rondo::chaos
