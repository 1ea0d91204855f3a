#include <poll.h>

#include <cerrno>
#include <rondo/detail/descriptor_watcher.hpp>
#include <rondo/detail/io_results.hpp>
#include <rondo/detail/resource.hpp>
#include <rondo/detail/wait_queue.hpp>
#include <rondo/loop.hpp>
#include <rondo/readiness.hpp>
#include <unordered_map>

namespace rondo {
namespace detail {
namespace {

// All of a loop's waits for one descriptor. It outlasts them by one callback, in which the next usually begins.
class DescriptorWaits final : public Resource, DescriptorWatcher {
 public:
  using ByNumber = std::unordered_map<int, DescriptorWaits*>;

  static Promise<void> wait(int fd, short event, const char* operation, const std::stop_token& token, Site site) {
    require_loop(operation);
    if (token.stop_requested()) return rejected(cancellation_of(operation));
    auto& all = loop_local<ByNumber>();
    if (const auto found = all.find(fd); found != all.end()) found->second->finish_if_closed();

    pollfd request{.fd = fd, .events = event, .revents = 0};
    const bool is_ready = ::poll(&request, 1, 0) > 0;
    if (fd < 0 || (request.revents & POLLNVAL) != 0) {
      return rejected_in_pending_phase<void>(
          errno_failure(EBADF, std::string(operation) + ": descriptor " + std::to_string(fd) + " is not open"));
    }
    if (is_ready) return resolved_fairly();

    const auto found = all.find(fd);
    const Ref waits = found != all.end() ? Ref(*found->second) : make_ref<DescriptorWaits>(all);
    try {
      if (!waits->is_open()) waits->start(fd, site);
      Promise<void> promise =
          (event == POLLIN ? waits->readers_ : waits->writers_).wait(operation, token, [&self = *waits] {
            self.update();
          });
      waits->update();
      return promise;
    } catch (...) {
      waits->update();
      return rejected_in_pending_phase<void>(std::current_exception());
    }
  }

  explicit DescriptorWaits(ByNumber& all) : Resource(Nature::wait), all_(all) {}

  [[nodiscard]] std::string_view kind() const noexcept override { return "wait for a descriptor"; }

 private:
  void start(int number, Site site) {
    attach_borrowed(*this, number);
    open(site);
    all_.emplace(number, this);
  }

  void finish_if_closed() {
    if (is_borrowed_still_open()) return;
    if (!readers_.empty() || !writers_.empty()) {
      const auto failure =
          errno_failure(EBADF, "descriptor " + std::to_string(fd()) + " was closed during a wait for it");
      readers_.reject_all(failure);
      writers_.reject_all(failure);
    }
    finish();
  }

  void on_ready(int events) noexcept override {
    dispatch_io(site(), [&] {
      if ((events & readable) != 0) readers_.resolve_all();
      if ((events & writable) != 0) writers_.resolve_all();
    });
    update();
  }

  void update() noexcept {
    if (readers_.empty() && writers_.empty()) return finish();
    watch((readers_.empty() ? 0 : readable) | (writers_.empty() ? 0 : writable));
  }

  void on_finish() noexcept override {
    all_.erase(fd());
    detach();
    readers_.clear();
    writers_.clear();
  }
  void on_loop_end() noexcept override {}

  ByNumber& all_;
  Waiters<void> readers_;
  Waiters<void> writers_;
};

}  // namespace
}  // namespace detail

Promise<void> wait_readable(int fd, const std::stop_token& token, detail::Site site) {
  return detail::DescriptorWaits::wait(fd, POLLIN, "wait_readable", token, site);
}

Promise<void> wait_writable(int fd, const std::stop_token& token, detail::Site site) {
  return detail::DescriptorWaits::wait(fd, POLLOUT, "wait_writable", token, site);
}

}  // namespace rondo
