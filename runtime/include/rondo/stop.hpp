// Waiting for a stop token, and joining two.
#pragma once

#include <memory>
#include <rondo/promise.hpp>
#include <stop_token>

namespace rondo {

// Resolves on this loop once `token` is stopped, by any thread. It keeps no loop alive.
// If `cancel` is stopped first, it rejects with cancelled.
Promise<void> wait_stop(const std::stop_token& token, const std::stop_token& cancel = {});

// A stop source that is also stopped when either of two tokens is, for as long as it lives. It needs no loop.
class LinkedStopSource {
 public:
  LinkedStopSource(const std::stop_token& first, const std::stop_token& second)
      : first_(link_to(first)), second_(link_to(second)) {}

  [[nodiscard]] std::stop_token get_token() const& noexcept { return source_.get_token(); }
  // The links would end with the temporary, and its token would never be stopped. Keep the source in a variable.
  void get_token() const&& = delete;

  // Leaves the two tokens as they are.
  bool request_stop() const noexcept { return Forward{source_}(); }  // NOLINT(modernize-use-nodiscard)

 private:
  struct Forward {
    // On a copy, since what it stops may destroy this.
    bool operator()() const noexcept { return std::stop_source(target).request_stop(); }
    std::stop_source target;
  };
  using Link = std::unique_ptr<std::stop_callback<Forward>>;

  [[nodiscard]] Link link_to(const std::stop_token& token) const {
    return token.stop_possible() ? std::make_unique<std::stop_callback<Forward>>(token, Forward{source_}) : nullptr;
  }

  std::stop_source source_;
  Link first_;
  Link second_;
};

}  // namespace rondo
