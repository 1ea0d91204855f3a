// Responder processes, and a peer that uses libnats without Rondo.
#pragma once

#include <nats/nats.h>

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <memory>
#include <optional>
#include <rondo/combinators.hpp>
#include <rondo/timers.hpp>
#include <string>
#include <support/support.hpp>

#include "functions.hpp"
#include "process.hpp"
#include "server.hpp"

namespace rondo::testing {

using namespace std::string_literals;

struct Responder : Process {
  explicit Responder(const Server& server) : Process({NATS_RESPONDER, server.url()}) { await_line("ready"); }
};

inline void check(natsStatus status) {
  if (status != NATS_OK) throw std::runtime_error(natsStatus_GetText(status));
}

// Stands for a program in another language. Its calls block.
class PlainClient {
 public:
  struct Heard {
    std::string subject;
    std::string reply_to;
    std::string payload;
  };

  PlainClient(const Server& server, const std::string& subject) {
    check(natsConnection_ConnectTo(&connection_, server.url().c_str()));
    check(natsConnection_SubscribeSync(&subscription_, connection_, subject.c_str()));
    check(natsConnection_Flush(connection_));
  }
  PlainClient(const PlainClient&) = delete;
  ~PlainClient() {
    natsSubscription_Destroy(subscription_);
    natsConnection_Destroy(connection_);
  }

  void send(const std::string& subject, const std::string& payload, const std::string& reply_to = "") const {
    const int size = static_cast<int>(payload.size());
    check(reply_to.empty()
              ? natsConnection_Publish(connection_, subject.c_str(), payload.data(), size)
              : natsConnection_PublishRequest(connection_, subject.c_str(), reply_to.c_str(), payload.data(), size));
    check(natsConnection_Flush(connection_));
  }

  [[nodiscard]] bool has_heard() const {
    int count = 0;
    check(natsSubscription_GetPending(subscription_, &count, nullptr));
    return count != 0;
  }

  [[nodiscard]] bool knows_other_servers() const {
    char** urls = nullptr;
    int count = 0;
    check(natsConnection_GetDiscoveredServers(connection_, &urls, &count));
    std::for_each_n(urls, count, &std::free);
    std::free(static_cast<void*>(urls));
    return count != 0;
  }

  [[nodiscard]] Heard next() const {
    natsMsg* message = nullptr;
    check(natsSubscription_NextMsg(&message, subscription_, 100'000));
    const std::unique_ptr<natsMsg, decltype(&natsMsg_Destroy)> owned(message, &natsMsg_Destroy);
    const char* reply_to = natsMsg_GetReply(message);
    return {natsMsg_GetSubject(message), reply_to != nullptr ? reply_to : "",
            std::string(natsMsg_GetData(message), natsMsg_GetDataLength(message))};
  }

 private:
  natsConnection* connection_ = nullptr;
  natsSubscription* subscription_ = nullptr;
};

// Runs body(connection) on a new loop. Errors of the connection are the tests' to look for.
template <class F>
void with_connection(const nats::Options& options, F body) {
  block_on([&]() -> Promise<void> {
    const nats::Connection connection = co_await nats::connect(options);
    connection.on_error([](const std::exception_ptr&) {});
    co_await body(connection);
  });
}

// The tests' secrets all hold "sesame", which no error may.
inline Result<void> try_connecting(const nats::Options& options) {
  const std::exception_ptr failure = failure_of([&] { block_on([&] { return nats::connect(options).then([] {}); }); });
  if (!failure) return Result<void>::success();
  EXPECT_FALSE(mentions(describe(failure), "sesame")) << describe(failure);
  return Result<void>::failure(failure);
}

inline const std::error_code invalid = std::make_error_code(std::errc::invalid_argument);

// For what has no event, such as another process's output.
inline Promise<void> eventually(std::function<bool()> condition) {
  const time_point limit = now() + 60s;
  while (!condition()) {
    if (now() > limit) throw std::runtime_error("an awaited condition never came true");
    co_await sleep_for(2ms);
  }
}

inline Promise<void> reconnected(const nats::Connection& connection) {
  const auto is_back = std::make_shared<bool>(false);
  connection.on_reconnect([is_back] { *is_back = true; });
  return eventually([is_back] { return *is_back; });
}

inline Promise<void> reported(const nats::Connection& connection, const char* text) {
  const auto has_come = std::make_shared<bool>(false);
  connection.on_error(
      [has_come, text](const std::exception_ptr& failure) { *has_come |= mentions(describe(failure), text); });
  return eventually([has_come] { return *has_come; });
}

inline Promise<void> printed(Process& process, const char* text) {
  return eventually([&process, text] { return mentions(process.output(), text); });
}

template <class T>
::testing::AssertionResult failed(const Result<T>& result, std::error_code code, const std::string& text = "") {
  if (result) return ::testing::AssertionFailure() << "it succeeded";
  const std::string actual = describe(result.error());
  if (code_of(result) == code && mentions(actual, text)) return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure() << "it failed with: " << actual;
}

}  // namespace rondo::testing
