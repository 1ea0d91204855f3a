// One request and its reply, and what all the exchanges of a server on one loop share.
#pragma once

#include <cstdint>
#include <exception>
#include <optional>
#include <rondo/detail/list.hpp>
#include <rondo/http/server.hpp>
#include <string>
#include <vector>

namespace rondo::detail {

class Session;

// Its session holds it until the reply is complete, and a handler's or producer's promise until that settles.
class Exchange final : public LoopOwned, public Link<Exchange>, public http::Request {
 public:
  using Request::body_;
  using Request::headers_;
  using Request::method_;
  using Request::remote_;
  using Request::target_;

  // The views point into `head`, which is about to be overwritten. Afterwards they point into a copy.
  void own_head(std::string_view head);
  // Stops the token, which runs the user's stop callbacks.
  void stop() noexcept;
  // Ready for another request, with its buffers kept unless they are large.
  void reset() noexcept;

  [[nodiscard]] bool is_stopped() const noexcept { return is_stopped_; }
  [[nodiscard]] ResponseParts& reply() noexcept { return response->parts_; }

  Session* session = nullptr;  // while that owes the reply
  std::optional<http::Response> response;
  bool is_http10 = false;
  bool keeps_alive = false;
  bool expects_continue = false;
};

class HttpService final : public Counted {
 public:
  using Reporter = Callback<void(const std::exception_ptr&)>;

  HttpService(http::Options chosen, HttpHandler answer, Reporter reporter)
      : options(std::move(chosen)), handler(std::move(answer)), report(std::move(reporter)) {}

  Ref<Exchange> take_exchange();
  void recycle(Ref<Exchange> exchange);

  const http::Options options;
  HttpHandler handler;
  Reporter report;
  std::string spare_output;  // lent to the session that is writing

 private:
  std::vector<Ref<Exchange>> spare_exchanges_;
};

}  // namespace rondo::detail
