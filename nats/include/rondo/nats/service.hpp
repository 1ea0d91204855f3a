// Serving a function to other processes from a local pool.
#pragma once

#include <chrono>
#include <rondo/detail/nats_service.hpp>
#include <rondo/nats/connection.hpp>
#include <rondo/nats/function.hpp>
#include <rondo/pool.hpp>
#include <stop_token>
#include <string>
#include <type_traits>
#include <utility>

namespace rondo::nats {

// It keeps its loop alive until it is closed. Dropping the handle closes nothing.
class Service {
 public:
  using bound_to_loop = std::true_type;

  explicit Service(detail::Handle<detail::ServiceCore> core) noexcept : core_(std::move(core)) {}

  // Calls that are queued or running.
  [[nodiscard]] std::size_t pending() const;

  // Leaves the queue group and answers every call that was already on its way. After `grace` it stops the tokens of
  // those that are left, and their callers get responder_lost.
  Promise<void> close(std::chrono::milliseconds grace = usual_grace, const std::stop_token& token = {}) const;

  // Copies on purpose, so that no Service is ever empty.
  Service(const Service&) = default;
  Service& operator=(const Service&) = default;

 private:
  detail::Handle<detail::ServiceCore> core_;
};

// Answers a share of the calls to `declared` by running `function` on `pool`, as Pool::run would: it may be a
// coroutine, and may take a stop token and the worker's state before its arguments.
template <class R, class... Args, class F>
Service serve(const Connection& connection, const Pool& pool, const Function<R(Args...)>& declared, F function,
              ServeOptions options = {}, detail::Site site = detail::Site::current()) {
  detail::require_no_captures<F>();
  detail::require_transferable<R, std::decay_t<Args>...>();
  auto dispatch = [pool, function](const std::stop_token& token, std::string request, time_point deadline) {
    return pool.run(token, detail::RequestHandler<R, F, std::decay_t<Args>...>(), function, std::move(request),
                    deadline);
  };
  return Service(detail::start_service(connection, declared.subject(), std::move(dispatch), options, site));
}

}  // namespace rondo::nats
