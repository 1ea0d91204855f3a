// Name resolution, on threads of its own.
#include <uv.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <rondo/detail/io_results.hpp>
#include <rondo/detail/platform.hpp>
#include <rondo/detail/resource.hpp>
#include <rondo/detail/stop_watcher.hpp>

#include "../thread_pool.hpp"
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

// Blocks. It goes through libuv, which encodes international names.
std::vector<Endpoint> look_up(const std::string& host, std::uint16_t port, const std::string& what) {
  addrinfo hints{};
  hints.ai_socktype = SOCK_STREAM;
  uv_loop_t unused{};  // a call with no callback only counts its request there
  uv_getaddrinfo_t request{};
  const int status = uv_getaddrinfo(&unused, &request, nullptr, host.c_str(), std::to_string(port).c_str(), &hints);
  if (status < 0) std::rethrow_exception(make_uv_failure(status, what));
  const std::unique_ptr<addrinfo, decltype(&uv_freeaddrinfo)> answer(request.addrinfo, &uv_freeaddrinfo);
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
  NameLookup(const std::string& host, std::uint16_t port, const std::string& what,
             Resolver<std::vector<Endpoint>> resolver)
      : Resource(Nature::work), job_(make_ref<Job>(host, port, what)), resolver_(std::move(resolver)) {}

  [[nodiscard]] std::string_view kind() const noexcept override { return "name lookup"; }

  void start(const std::stop_token& token, Site site) {
    watcher_.watch(token, [this] {
      resolver_.reject(cancellation_of(job_->what));
      finish();
    });
    job_->submit();
    job_->waiting = this;
    open(site);
    note_io();
  }

 private:
  // One that has begun cannot be stopped, so it may outlive the lookup and its loop.
  struct Job final : BlockingJob {
    Job(std::string name, std::uint16_t number, std::string subject)
        : BlockingJob(Kind::name_lookup), host(std::move(name)), port(number), what(std::move(subject)) {}

    void run() noexcept override try { endpoints = look_up(host, port, what); } catch (...) {
      failure = std::current_exception();
    }
    void on_notice() override {
      if (waiting != nullptr) waiting->on_answer();
    }

    std::string host;
    std::uint16_t port;
    std::string what;
    std::vector<Endpoint> endpoints;
    std::exception_ptr failure;
    NameLookup* waiting = nullptr;  // only the loop touches it
  };

  void on_answer() {
    const Ref<NameLookup> keep(*this);
    finish();
    current_loop->dispatch(site(), [this] {
      job_->failure ? resolver_.reject(job_->failure) : resolver_.resolve(std::move(job_->endpoints));
    });
  }

  void on_loop_end() noexcept override {}
  void on_finish() noexcept override {
    watcher_.reset();
    job_->waiting = nullptr;
    job_->withdraw();
  }

  Ref<Job> job_;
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
    try {
      make_ref<NameLookup>(host, port, what, resolver)->start(token, site);
    } catch (...) {
      resolver.reject(std::current_exception());
    }
  }
  return std::move(promise);
}

std::vector<Endpoint> find_endpoints_blocking(const std::string& host, std::uint16_t port, const std::string& what) {
  if (const auto endpoint = Endpoint::numeric(host, port)) return {*endpoint};
  if (const auto fault = fault_in_host_name(host, what)) std::rethrow_exception(fault);
  return look_up(host, port, what);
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
