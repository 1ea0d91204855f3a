// Calls to the functions that other processes serve.
#pragma once

#include <rondo/detail/nats_codec.hpp>
#include <rondo/nats/connection.hpp>
#include <rondo/nats/function.hpp>
#include <stop_token>
#include <string>
#include <tuple>
#include <type_traits>

namespace rondo::nats {
namespace detail {

struct Request {
  std::string name;
  std::string subject;
  std::string arguments;  // encoded
  CallOptions options;
};

// Gives the whole reply, if its status is `value`.
Promise<std::string> send_request(const Connection& connection, Request request, const std::stop_token& token);

std::string call_error_prefix(const std::string& name);

}  // namespace detail

// All the processes that serve through one NATS system, as one pool. It is as cheap to make as to copy.
class RemotePool {
 public:
  using bound_to_loop = std::true_type;

  explicit RemotePool(const Connection& connection, CallOptions options = {})
      : connection_(connection), options_(options) {}

  // Runs `function` in one of the processes that serve it, at most once unless the options ask for retries.
  template <class R, class... Args>
  Promise<R> run(const Function<R(Args...)>& function, const std::decay_t<Args>&... args) const {
    return run(std::stop_token(), function, args...);
  }

  // Once `token` is stopped the call rejects with cancelled, and the responder is told to stop.
  template <class R, class... Args>
  Promise<R> run(const std::stop_token& token, const Function<R(Args...)>& function,
                 const std::decay_t<Args>&... args) const {
    detail::require_transferable<R, std::decay_t<Args>...>();
    const Promise<std::string> reply = detail::send_request(
        connection_, {function.name(), function.subject(), detail::encode(std::tie(args...)), options_}, token);
    reply.mark_handled();  // in case then() throws
    if constexpr (std::is_void_v<R>) {
      return reply.then([] {});
    } else {
      return reply.then([name = function.name()](const std::string& payload) {
        return detail::decode<R>(payload, detail::Part::value_of_reply,
                                 [&] { return detail::call_error_prefix(name) + "the result"; });
      });
    }
  }

 private:
  Connection connection_;
  CallOptions options_;
};

}  // namespace rondo::nats
