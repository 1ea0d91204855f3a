// Waiting for a pipe or a terminal. The loop does that, because a pool thread that blocked could be neither cancelled
// nor ended, and four of them would stop all file work in the process.
#pragma once

#include <uv.h>

#include <cstdint>
#include <rondo/detail/callback.hpp>
#include <rondo/detail/descriptor_watcher.hpp>
#include <rondo/detail/resource.hpp>

namespace rondo::fs::impl {

// What a request must wait for before it can go on.
struct WouldBlock {
  enum class Until : std::uint8_t { readable, writable, a_moment_later };
  Until until;
  int descriptor = -1;
};

// finish() ends the wait, after which the descriptor may be closed.
class Readiness final : public detail::Resource, detail::DescriptorWatcher {
 public:
  Readiness() : Resource(Nature::wait) {}

  [[nodiscard]] std::string_view kind() const noexcept override { return "wait for a pipe"; }

  // `on_ready` is called once at most, and must run none of the user's code.
  void await(WouldBlock blocked, detail::Task on_ready, detail::Site site);

 private:
  void on_ready(int events) noexcept override;
  void on_finish() noexcept override;
  void on_loop_end() noexcept override {}

  uv_timer_t timer_{};  // libuv's, since the moment must pass in real time
  detail::Task on_ready_;
};

}  // namespace rondo::fs::impl
