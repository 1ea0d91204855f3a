// What nats::serve runs on a pool's worker, and how it hands that to the loop's side of the service.
#pragma once

#include <chrono>
#include <optional>
#include <rondo/detail/handle.hpp>
#include <rondo/detail/nats_codec.hpp>
#include <rondo/nats/connection.hpp>
#include <rondo/pool.hpp>
#include <stop_token>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>

namespace rondo::nats::detail {

class ServiceCore;

// Gives a request to the pool, and its encoded reply back. It rejects only if the pool does not finish the job.
using Dispatch = Callback<Promise<std::string>(const std::stop_token&, std::string, time_point)>;

Handle<ServiceCore> start_service(const Connection& connection, std::string subject, Dispatch dispatch,
                                  ServeOptions options, Site site);

// The reply to a request that must not run, if this is one.
template <class... Args>
std::optional<std::string> read_request(std::string_view request, time_point deadline, std::tuple<Args...>& args) {
  if (std::chrono::steady_clock::now() >= deadline) {
    return encode_reply(Status::abandoned, "the deadline passed before the function could start");
  }
  try {
    decode_arguments(request, args);
    return std::nullopt;
  } catch (...) {
    return encode_reply(Status::undecodable, "the request " + decoding_fault());
  }
}

inline std::string reply_with_exception(const std::exception_ptr& failure) {
  return encode_reply(Status::exception, describe(failure));
}

// The pool's job. Decoding and encoding are part of it, so that they spread over the workers too.
template <class R, class F, class... Args>
struct RequestHandler {
  static constexpr bool is_coroutine = is_promise<RemoteReturn<F, Args...>>;
  static_assert(std::is_convertible_v<RemoteResult<F, Args...>, R>,
                "rondo: the function does not return what its nats::Function declares");

  std::string operator()(std::stop_token token, F function, std::string request, time_point deadline) const
    requires(!is_coroutine)
  {
    std::tuple<Args...> args;
    if (auto refusal = read_request(request, deadline, args)) return *std::move(refusal);
    try {
      return encode_reply<Stored<R>>(Status::value, invoke_for_value(&call, function, token, args));
    } catch (...) {
      return reply_with_exception(std::current_exception());
    }
  }

  Promise<std::string> operator()(std::stop_token token, F function, std::string request, time_point deadline) const
    requires is_coroutine
  {
    std::tuple<Args...> args;
    if (auto refusal = read_request(request, deadline, args)) return resolved(*std::move(refusal));
    const auto running = spawn(&call, function, std::move(token), std::move(args));
    running.mark_handled();  // in case then() throws
    return running.then([](Stored<R> value = {}) { return encode_reply(Status::value, value); }, &reply_with_exception);
  }

  static RemoteReturn<F, Args...> call(F& function, std::stop_token& token, std::tuple<Args...>& args) {
    return std::apply([&](Args&... each) { return invoke_remote(function, token, each...); }, args);
  }
};

}  // namespace rondo::nats::detail
