// Starting a server.
#pragma once

#include <concepts>
#include <cstddef>
#include <initializer_list>
#include <optional>
#include <rondo/http/options.hpp>
#include <rondo/http/request.hpp>
#include <rondo/http/response.hpp>
#include <rondo/loop_handle.hpp>
#include <rondo/net/server.hpp>
#include <rondo/sendable.hpp>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

namespace rondo {
namespace detail {

// Either stores the response and gives an empty promise, or gives the promise of one.
using HttpHandler = Callback<Promise<http::Response>(const http::Request&, std::optional<http::Response>&)>;
// Called once, on the loop that is to use the handler, and kept for as long as that.
using HttpHandlerFactory = Callback<HttpHandler()>;

template <class F>
concept AnswersRequests = std::invocable<F&, const http::Request&> &&
                          std::same_as<Awaited<std::invoke_result_t<F&, const http::Request&>>, http::Response>;

template <class F>
HttpHandler as_http_handler(F handler) {
  static_assert(AnswersRequests<F>,
                "rondo: an HTTP handler takes const http::Request& and returns http::Response or a Promise of one");
  return in_context([handler = std::move(handler)](const http::Request& request,
                                                   [[maybe_unused]] std::optional<http::Response>& response) mutable {
    if constexpr (!AnswersRequests<F>) {
      return Promise<http::Response>();  // so that the assertion is the only error
    } else if constexpr (ReturnsPromise<F, const http::Request&>) {
      Promise<http::Response> promise = std::invoke(handler, request);
      if (!promise.valid()) throw_empty("an HTTP handler's promise");
      return promise;
    } else {
      response.emplace(std::invoke(handler, request));
      return Promise<http::Response>();
    }
  });
}

template <class F, class... Args>
std::vector<HttpHandlerFactory> http_factories(std::size_t loops, const F& factory, const Args&... args) {
  require_no_captures<F>();
  require_sendable<Args...>();
  static_assert((Copyable<Args> && ...),
                "rondo: each loop gets its own copy of the factory's arguments, so they must be copyable");
  static_assert(Spawnable<F, std::size_t, Args...>, "rondo: the factory takes the loop's index, then the arguments");
  std::vector<HttpHandlerFactory> factories;
  factories.reserve(loops);
  for (std::size_t index = 0; index < loops; ++index) {
    factories.emplace_back([call = std::tuple<F, std::size_t, Args...>(factory, index, args...)]() mutable {
      return as_http_handler(std::apply([](auto&... parts) { return invoke_owned(parts...); }, call));
    });
  }
  return factories;
}

// Where serve_each serves, and the line that said so. No default argument can follow a pack, so the conversion to this
// takes the line.
struct HttpLoops {
  HttpLoops(std::size_t workers, Site where = Site::current()) noexcept : count(workers), site(where) {}
  HttpLoops(std::vector<LoopHandle> loops, Site where = Site::current()) noexcept
      : count(loops.size()), given(std::move(loops)), site(where) {}
  HttpLoops(std::initializer_list<LoopHandle> loops, Site where = Site::current())
      : HttpLoops(std::vector(loops), where) {}

  std::size_t count;
  std::vector<LoopHandle> given;  // empty if the server is to start workers
  Site site;
};

net::Server start_http_server(const http::Options& options, HttpHandler handler, Site site);
net::Server start_http_server(net::Binding binding, const http::Options& options, HttpHandler handler, Site site);
net::Server start_multi_loop_server(const http::Options& options, const HttpLoops& loops,
                                    std::vector<HttpHandlerFactory> factories);

}  // namespace detail

namespace http {

using Server = net::Server;

// Serves on this loop, or throws why it cannot listen. A handler that fails gives a 500 and is reported to on_error.
template <class F>
Server serve(const Options& options, F handler, detail::Site site = detail::Site::current()) {
  return detail::start_http_server(options, detail::as_http_handler(std::move(handler)), site);
}

// The same on a socket that is listening already, as from net::inherit. The options' address is not used.
template <class F>
Server serve(net::Binding binding, const Options& options, F handler, detail::Site site = detail::Site::current()) {
  return detail::start_http_server(std::move(binding), options, detail::as_http_handler(std::move(handler)), site);
}

// Serves one port on several loops. `loops` is a number of new workers, or a std::vector<LoopHandle> of loops that are
// running already, which may include this one. On each, factory(index, args...) makes that loop's handler. The factory
// captures nothing, and its arguments live as long as the handler.
template <class F, class... Args>
Server serve_each(const Options& options, const detail::HttpLoops& loops, F factory, Args... args) {
  return detail::start_multi_loop_server(options, loops, detail::http_factories(loops.count, factory, args...));
}

}  // namespace http
}  // namespace rondo
