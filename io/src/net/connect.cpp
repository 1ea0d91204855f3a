// Making connections.
#include <cerrno>
#include <rondo/cancellation.hpp>
#include <rondo/detail/io_results.hpp>

#include "endpoint.hpp"
#include "socket_core.hpp"

namespace rondo {
namespace detail {
namespace {

// One attempt, at one address.
class Connecting final : public Resource, PolledSocket {
 public:
  static Promise<net::Socket> start(const Endpoint& endpoint, const std::string& what, const std::stop_token& token,
                                    Site site) {
    if (token.stop_requested()) return rejected<net::Socket>(cancellation_of(what));
    Descriptor fd = endpoint.open_socket();
    if (!fd || (::connect(fd.get(), endpoint.raw(), endpoint.size) != 0 && errno != EINPROGRESS)) {
      return rejected_in_pending_phase<net::Socket>(errno_failure(errno, what));
    }
    auto [promise, resolver] = make_promise<net::Socket>();
    const auto attempt = make_ref<Connecting>(endpoint.address(), what, std::move(resolver));
    attempt->watcher_.watch(token, [&self = *attempt] {
      self.resolver_.reject(cancellation_of(self.what_));
      self.finish();
    });
    attempt->attach(*attempt, std::move(fd));
    attempt->open(site);
    attempt->watch(UV_WRITABLE);
    return std::move(promise);
  }

  Connecting(net::Address remote, std::string what, Resolver<net::Socket> resolver)
      : Resource(Nature::work), remote_(std::move(remote)), what_(std::move(what)), resolver_(std::move(resolver)) {}

  [[nodiscard]] std::string_view kind() const noexcept override { return "connect"; }

 private:
  void on_ready(int /*events*/) noexcept override {
    dispatch_io(site(), [this] {
      int error = 0;
      socklen_t size = sizeof error;
      getsockopt(fd().get(), SOL_SOCKET, SO_ERROR, &error, &size);
      const Resolver<net::Socket> resolver = std::move(resolver_);
      Descriptor connected = detach();
      finish();
      if (error != 0) return resolver.reject(errno_failure(error, what_));
      try {
        resolver.resolve(net::Socket(*SocketCore::start(std::move(connected), remote_, site())));
      } catch (...) {
        resolver.reject(std::current_exception());
      }
    });
  }

  void on_finish() noexcept override {
    watcher_.reset();
    detach();
  }
  void on_loop_end() noexcept override {}

  net::Address remote_;
  std::string what_;
  Resolver<net::Socket> resolver_;
  StopWatcher watcher_;
};

// An address that never answers must not hide the next one for the two minutes that the kernel would wait.
Promise<net::Socket> connect_impatiently(const Endpoint& endpoint, const std::string& what,
                                         const std::stop_token& token, Site site) {
  const auto attempt = [&](const std::stop_token& stop) { return Connecting::start(endpoint, what, stop, site); };
  return with_timeout(std::chrono::seconds(5), attempt, token, site);
}

Promise<net::Socket> connect_in_turn(std::string host, std::uint16_t port, std::stop_token token, Site site) {
  const std::string what = "connect to " + host_and_port(host, port);
  const std::vector<Endpoint> endpoints = co_await find_endpoints(host, port, what, token, site);
  std::exception_ptr first_failure;  // at the preferred address, so it says most
  for (const Endpoint& endpoint : endpoints) {
    const auto attempt = &endpoint == &endpoints.back() ? &Connecting::start : &connect_impatiently;
    Result<net::Socket> outcome = co_await attempt(endpoint, what, token, site).settled();
    if (outcome) co_return *std::move(outcome);
    if (token.stop_requested()) std::rethrow_exception(cancellation_of(what));
    if (!first_failure) first_failure = outcome.error();
  }
  std::rethrow_exception(first_failure);
}

}  // namespace
}  // namespace detail

Promise<net::Socket> net::connect(std::string host, std::uint16_t port, std::stop_token token, detail::Site site) {
  detail::require_loop("net::connect");
  return detail::connect_in_turn(std::move(host), port, std::move(token), site);
}

Promise<net::Socket> net::connect_unix(std::filesystem::path path, std::stop_token token, detail::Site site) {
  detail::require_loop("net::connect_unix");
  const std::string what = "connect to " + to_string({path.native(), 0});
  try {
    return detail::Connecting::start(detail::Endpoint::of_path(path, what), what, token, site);
  } catch (const Error&) {
    return detail::rejected_in_pending_phase<Socket>(std::current_exception());
  }
}

}  // namespace rondo
