// usage: nats_responder URL
// Serves functions.hpp, answers each number on the channel "ping" on "pong", and drains on SIGTERM.
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <rondo/signal.hpp>
#include <rondo/timers.hpp>
#include <stdexcept>

#include "functions.hpp"
#include "patience.hpp"

namespace rondo::testing {
namespace {

void say(const std::string& line) {
  std::puts(line.c_str());
  std::fflush(stdout);
}

Promise<int> take_nap(std::stop_token token, int milliseconds) {
  say("napping");
  const auto slept = co_await sleep_for(std::chrono::milliseconds(milliseconds), token).settled();
  if (!slept) say("stopped");
  co_return getpid();
}

int punch_ticket(int number) {
  say("ticket " + std::to_string(number));
  return number;
}

Promise<void> respond(std::string url) {
  const Promise<void> terminated = wait_signal(SIGTERM);
  const nats::Options options{
      .servers = {url}, .silence_limit = patience, .reconnect_wait = std::chrono::milliseconds(20)};
  const nats::Connection connection = co_await nats::connect(options);
  connection.on_error([](const std::exception_ptr&) { say("disconnected"); });
  connection.on_reconnect([&connection] { connection.flush().then([] { say("reconnected"); }).mark_handled(); });

  const Pool pool(PoolOptions{.workers = 1});
  nats::serve(connection, pool, add, [](long a, long b) { return a + b; });
  nats::serve(connection, pool, echo, [](const Order& order) { return order; });
  nats::serve(connection, pool, blanks, [](std::size_t count) { return std::string(count, ' '); });
  nats::serve(connection, pool, complain, [](const std::string& text) {
    if (!text.empty()) throw std::runtime_error(text);
  });
  nats::serve(connection, pool, whoami, [] { return getpid(); });
  nats::serve(connection, pool, nap, &take_nap);
  nats::serve(connection, pool, punch, &punch_ticket);

  const nats::BroadcastChannel<int> pings(connection, "ping");
  pings.on_error([](const std::exception_ptr&) {});
  pings.on_message([pongs = nats::BroadcastChannel<int>(connection, "pong")](int number) { pongs.post(number); });

  co_await connection.flush();
  say("ready");
  co_await terminated;
  co_await connection.close();
}

}  // namespace
}  // namespace rondo::testing

int main(int argc, char** argv) {
  return argc == 2 ? rondo::run([argv] { return rondo::testing::respond(argv[1]); }) : 2;
}
