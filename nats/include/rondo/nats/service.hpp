// Serving a function to other processes from a local pool.
#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <rondo/detail/nats_codec.hpp>
#include <rondo/nats/connection.hpp>
#include <rondo/nats/function.hpp>
#include <rondo/pool.hpp>
#include <stop_token>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>

namespace rondo::nats {
namespace detail {

class ServiceCore;

// Gives a request to the pool, and its encoded reply back. It rejects only if the pool does not finish the job.
using Dispatch = Callback<Promise<std::string>(const std::stop_token&, std::string, time_point)>;

std::shared_ptr<ServiceCore> start_service(const Connection& connection, std::string subject, Dispatch dispatch,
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
struct Answer {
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

}  // namespace detail

// It keeps its loop alive until it is closed. Dropping the handle closes nothing.
class Service {
 public:
  using bound_to_loop = std::true_type;

  explicit Service(std::shared_ptr<detail::ServiceCore> core) noexcept : core_(std::move(core)) {}

  // Calls that are queued or running.
  [[nodiscard]] std::size_t pending() const;

  // Leaves the queue group and answers every call that was already on its way. After `grace` it stops the tokens of
  // those that are left, and their callers get responder_lost.
  Promise<void> close(std::chrono::milliseconds grace = usual_grace, const std::stop_token& token = {}) const;

  // Copies on purpose, so that no Service is ever empty.
  Service(const Service&) = default;
  Service& operator=(const Service&) = default;

 private:
  std::shared_ptr<detail::ServiceCore> core_;
};

// Answers a share of the calls to `declared` by running `function` on `pool`, as Pool::run would: it may be a
// coroutine, and may take a stop token and the worker's state before its arguments.
template <class R, class... Args, class F>
Service serve(const Connection& connection, const Pool& pool, const Function<R(Args...)>& declared, F function,
              ServeOptions options = {}, detail::Site site = detail::Site::current()) {
  detail::require_no_captures<F>();
  detail::require_transferable<R, std::decay_t<Args>...>();
  auto dispatch = [pool, function](const std::stop_token& token, std::string request, time_point deadline) {
    return pool.run(token, detail::Answer<R, F, std::decay_t<Args>...>(), function, std::move(request), deadline);
  };
  return Service(detail::start_service(connection, declared.subject(), std::move(dispatch), options, site));
}

}  // namespace rondo::nats
