#include "server.hpp"

#include <rondo/detail/descriptor_stream.hpp>

namespace rondo::detail {

static void check_options(const http::Options& options) {
  const auto require = [](bool holds, const std::string& rule) {
    if (!holds) throw Error(std::errc::invalid_argument, "http::Options: " + rule);
  };
  require(options.max_header_bytes >= 64 && options.max_header_bytes <= (std::size_t{1} << 30U),
          "max_header_bytes must be from 64 bytes to 1 GiB");
  require(options.max_connections != 0, "max_connections must be at least 1");
  require(options.max_pipelined != 0, "max_pipelined must be at least 1");
  require(std::min({options.idle_timeout, options.read_timeout, options.write_timeout}).count() > 0,
          "idle_timeout, read_timeout and write_timeout must be positive; milliseconds::max() means never");
}

std::vector<net::Binding> bind_for_http(const http::Options& options, std::size_t loops) {
  check_options(options);
  return options.unix_path.empty() ? net::bind(options.host, options.port, loops)
                                   : net::bind_unix(options.unix_path, loops);
}

net::Server HttpListener::serve(const http::Options& options, HttpHandler handler, Site site) {
  net::Server server = start(site);
  const auto reporter = [self = Ref(*this)](const std::exception_ptr& failure) { self->report(failure); };
  try {
    service_ = make_ref<HttpService>(options, std::move(handler), reporter);
  } catch (...) {
    finish();
    throw;
  }
  return server;
}

void HttpListener::on_connection(Descriptor fd, net::Address remote) {
  const Medium medium = medium_of(remote);
  const auto connection = make_ref<HttpConnection>(service_, std::move(remote));
  const auto stream = DescriptorStream::own(std::move(fd), medium, "HTTP connection", site());
  stream->keep_resettable();
  track(*connection);
  connection->start(stream, counts_);
}

void HttpListener::on_finish() noexcept {
  Listener::on_finish();
  service_.reset();
}

net::Server start_http_server(const http::Options& options, HttpHandler handler, Site site) {
  require_loop("http::serve");
  return start_http_server(std::move(bind_for_http(options, 1).front()), options, std::move(handler), site);
}

net::Server start_http_server(net::Binding binding, const http::Options& options, HttpHandler handler, Site site) {
  check_options(options);
  return make_ref<HttpListener>(std::move(binding), std::make_shared<ConnectionCounts>())
      ->serve(options, std::move(handler), site);
}

}  // namespace rondo::detail
