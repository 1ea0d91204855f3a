// Making connections.
#include <algorithm>
#include <cerrno>
#include <cstring>
#include <rondo/cancellation.hpp>
#include <rondo/detail/io_results.hpp>
#include <rondo/detail/socket_core.hpp>

#include "../socket_options.hpp"
#include "endpoint.hpp"

namespace rondo {
namespace detail {
namespace {

// A connect to a free local port can be given that very port as its own, and TCP then joins the socket to itself.
int outcome_of_connecting(int fd) noexcept {
  if (const int error = take_socket_error(fd); error != 0) return error;
  const Endpoint local = Endpoint::local_of(fd);
  Endpoint peer;
  if (local.family() == AF_UNIX || getpeername(fd, peer.raw(), &peer.size) != 0) return 0;
  return std::memcmp(local.raw(), peer.raw(), local.size) == 0 ? ECONNREFUSED : 0;
}

// One attempt, at one address.
class Connecting final : public Resource, DescriptorWatcher {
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
    attempt->watch(writable);
    return std::move(promise);
  }

  Connecting(net::Address remote, std::string what, Resolver<net::Socket> resolver)
      : Resource(Nature::work), remote_(std::move(remote)), what_(std::move(what)), resolver_(std::move(resolver)) {}

  [[nodiscard]] std::string_view kind() const noexcept override { return "connect"; }

 private:
  void on_ready(int /*events*/) noexcept override {
    dispatch_io(site(), [this] {
      const int error = outcome_of_connecting(fd());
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

// No event tells that a Unix socket's backlog has room again.
Promise<net::Socket> connect_when_there_is_room(Endpoint endpoint, std::string what, std::stop_token token, Site site) {
  using namespace std::chrono_literals;
  for (auto pause = 1ms;; pause = std::min(2 * pause, 32ms)) {
    Result<net::Socket> outcome = co_await Connecting::start(endpoint, what, token, site).settled();
    if (error_code_of(outcome.error()) != std::errc::resource_unavailable_try_again) co_return *std::move(outcome);
    const Result<void> slept = co_await sleep_for(pause, token, site).settled();
    if (!token.stop_requested()) slept.value();
  }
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
    return detail::connect_when_there_is_room(detail::Endpoint::of_path(path, what), what, std::move(token), site);
  } catch (const Error&) {
    return detail::rejected_in_pending_phase<Socket>(std::current_exception());
  }
}

}  // namespace rondo
