// Name resolution, on libuv's threads.
#include <uv.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <rondo/detail/io_results.hpp>
#include <rondo/detail/platform.hpp>
#include <rondo/detail/resource.hpp>
#include <rondo/detail/stop_watcher.hpp>

#include "endpoint.hpp"

namespace rondo {
namespace detail {
namespace {

// libuv 1.44 would cut a longer name short, and C would cut one at a NUL: either might then find another host.
std::exception_ptr fault_in_host_name(const std::string& host, const std::string& what) {
  constexpr std::size_t longest = 254;
  const auto is_blank = [](unsigned char letter) { return letter <= ' '; };
  if (host.empty()) {
    return make_failure(std::errc::invalid_argument,
                        what + R"(: the host is empty; "127.0.0.1" is this machine, and "0.0.0.0" every interface)");
  }
  if (host.contains(':') && host.contains('%')) {
    return make_failure(std::errc::invalid_argument, what + ": the host is no IPv6 address with a known interface");
  }
  if (host.size() > longest || std::ranges::any_of(host, is_blank) || host.find_first_of(":/") != std::string::npos) {
    return make_failure(std::errc::invalid_argument,
                        what + ": the host is neither an address nor a name; give it without scheme, port or spaces");
  }
  return nullptr;
}

// Blocks if there is no callback.
int start_lookup(uv_getaddrinfo_t& request, uv_getaddrinfo_cb callback, const std::string& host, std::uint16_t port) {
  addrinfo hints{};
  hints.ai_socktype = SOCK_STREAM;
  return uv_getaddrinfo(&uv_loop_of_this_thread(), &request, callback, host.c_str(), std::to_string(port).c_str(),
                        &hints);
}

using Answer = std::unique_ptr<addrinfo, decltype(&uv_freeaddrinfo)>;

std::vector<Endpoint> endpoints_in(const Answer& answer) {
  std::vector<Endpoint> endpoints;
  for (const addrinfo* entry = answer.get(); entry != nullptr; entry = entry->ai_next) {
    Endpoint& endpoint = endpoints.emplace_back();
    endpoint.size = entry->ai_addrlen;
    std::memcpy(&endpoint.storage, entry->ai_addr, entry->ai_addrlen);
  }
  return endpoints;
}

class NameLookup final : public Resource {
 public:
  NameLookup(std::string what, Resolver<std::vector<Endpoint>> resolver)
      : Resource(Nature::work), what_(std::move(what)), resolver_(std::move(resolver)) {}

  [[nodiscard]] std::string_view kind() const noexcept override { return "name lookup"; }

  void start(const std::string& host, std::uint16_t port, const std::stop_token& token, Site site) {
    watcher_.watch(token, [this] {
      resolver_.reject(cancellation_of(what_));
      withdraw();
      finish();
    });
    request_.data = this;
    if (const int status = start_lookup(request_, &on_done, host, port); status < 0) {
      return reject_in_pending_phase(resolver_, make_uv_failure(status, what_));
    }
    retain();  // for the request
    open(site);
    note_io();
  }

 private:
  static void on_done(uv_getaddrinfo_t* request, int status, addrinfo* found) {
    const auto self = Ref<NameLookup>::adopt(static_cast<NameLookup*>(request->data));
    const Answer answer(found, &uv_freeaddrinfo);
    if (!self->is_open()) return;
    self->finish();
    dispatch_io(self->site(), [&] {
      if (status < 0) return self->resolver_.reject(make_uv_failure(status, self->what_));
      try {
        self->resolver_.resolve(endpoints_in(answer));
      } catch (const std::bad_alloc&) {
        self->resolver_.reject(std::current_exception());
      }
    });
  }

  // A lookup that has begun cannot be stopped. Its answer is dropped.
  void withdraw() noexcept { uv_cancel(reinterpret_cast<uv_req_t*>(&request_)); }
  void on_loop_end() noexcept override { withdraw(); }
  void on_finish() noexcept override { watcher_.reset(); }

  uv_getaddrinfo_t request_{};
  std::string what_;
  Resolver<std::vector<Endpoint>> resolver_;
  StopWatcher watcher_;
};

}  // namespace

Promise<std::vector<Endpoint>> find_endpoints(const std::string& host, std::uint16_t port, const std::string& what,
                                              const std::stop_token& token, Site site) {
  auto [promise, resolver] = make_promise<std::vector<Endpoint>>();
  if (token.stop_requested()) {
    resolver.reject(cancellation_of(what));
  } else if (const auto endpoint = Endpoint::numeric(host, port)) {
    resolver.resolve(std::vector{*endpoint});
  } else if (auto fault = fault_in_host_name(host, what)) {
    reject_in_pending_phase(resolver, std::move(fault));
  } else {
    make_ref<NameLookup>(what, resolver)->start(host, port, token, site);
  }
  return std::move(promise);
}

std::vector<Endpoint> find_endpoints_blocking(const std::string& host, std::uint16_t port, const std::string& what) {
  if (const auto endpoint = Endpoint::numeric(host, port)) return {*endpoint};
  if (const auto fault = fault_in_host_name(host, what)) std::rethrow_exception(fault);
  uv_getaddrinfo_t request{};
  const int status = start_lookup(request, nullptr, host, port);
  if (status < 0) std::rethrow_exception(make_uv_failure(status, what));
  return endpoints_in({request.addrinfo, &uv_freeaddrinfo});
}

}  // namespace detail

Promise<std::vector<std::string>> net::resolve(std::string host, std::stop_token token, detail::Site site) {
  detail::require_loop("net::resolve");
  const std::string what = "net::resolve of '" + to_string({host, 0}) + "'";
  return detail::find_endpoints(host, 0, what, token, site).then([](const std::vector<detail::Endpoint>& endpoints) {
    std::vector<std::string> hosts;
    for (const detail::Endpoint& endpoint : endpoints) {
      std::string found = endpoint.address().host;
      if (std::ranges::find(hosts, found) == hosts.end()) hosts.push_back(std::move(found));
    }
    return hosts;
  });
}

}  // namespace rondo
