#include <optional>
#include <rondo/detail/loop_core.hpp>
#include <rondo/detail/mailbox.hpp>
#include <rondo/detail/stop_watcher.hpp>

namespace rondo::detail {

// Shared between the watcher and a notice on its way. Only the loop's thread touches `on_stop_`.
class StopWatcher::Watch final : public Notice {
 public:
  explicit Watch(Task on_stop) : Notice(current_loop->link), on_stop_(std::move(on_stop)) {}

  void begin(const std::stop_token& token) {
    registration_.emplace(token, Trigger{this});
    begun_ = true;
  }

  void end() noexcept {
    registration_.reset();  // waits for a trigger that is running on another thread
    on_stop_.reset();
  }

  void wake() noexcept override {
    const Ref<Watch> keep(*this);
    current_loop != nullptr && current_loop->link.get() == &mailbox() && begun_ ? on_notice() : Notice::wake();
  }

 private:
  struct Trigger {
    Watch* watch;
    void operator()() const noexcept { watch->wake(); }
  };

  void on_notice() override {
    try {
      if (Task on_stop = std::move(on_stop_)) on_stop();
    } catch (...) {
      current_loop->report_uncaught(std::current_exception());
    }
  }

  Task on_stop_;
  bool begun_ = false;
  std::optional<std::stop_callback<Trigger>> registration_;
};

void StopWatcher::start(const std::stop_token& token, Task on_stop) {
  reset();
  watch_ = new Watch(std::move(on_stop));
  watch_->begin(token);
}

void StopWatcher::end() noexcept { Ref<Watch>::adopt(std::exchange(watch_, nullptr))->end(); }

}  // namespace rondo::detail
