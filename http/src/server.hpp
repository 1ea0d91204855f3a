// Starting the part of a server that runs on one loop.
#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "http1/connection.hpp"

namespace rondo::detail {

// Throws for options that no request could meet, or if it cannot listen.
std::vector<net::Binding> bind_for_http(const http::Options& options, std::size_t loops);

class HttpListener : public Listener {
 public:
  HttpListener(net::Binding binding, std::shared_ptr<ConnectionCounts> counts)
      : Listener(std::move(binding)), counts_(std::move(counts)) {}

  [[nodiscard]] std::string_view kind() const noexcept override { return "HTTP server"; }

  net::Server serve(const http::Options& options, HttpHandler handler, Site site);

 private:
  void on_connection(Descriptor fd, net::Address remote) override;
  void on_finish() noexcept override;

  std::shared_ptr<ConnectionCounts> counts_;
  Ref<HttpService> service_;  // which refers back, until the server has closed
};

}  // namespace rondo::detail
