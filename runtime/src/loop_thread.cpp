#include <rondo/detail/launch.hpp>
#include <rondo/loop_thread.hpp>

namespace rondo {
namespace {

struct EndAfterMail final : detail::Notice {
  using Notice::Notice;
  void on_notice() override { detail::end_loop_after_mail(); }
};

}  // namespace

LoopThread::LoopThread(LoopOptions options) {
  const auto link = std::make_shared<detail::LoopLink>();
  handle_ = LoopHandle(link);
  end_ = detail::make_ref<EndAfterMail>(link);
  // Shared, so that it outlives the future if no thread starts: a promise that is dropped first needs memory.
  const auto start = std::make_shared<std::promise<KeepAlive>>();
  std::future<KeepAlive> started = start->get_future();
  const std::string name = options.name;
  const std::size_t stack_size = options.stack_size;
  auto body = [this, link, name, options = std::move(options), start]() mutable {
    const auto hold_open = [&start] {
      try {
        start->set_value({detail::Resource::Nature::wait, {}});
      } catch (const std::bad_alloc&) {
        start->set_exception(std::current_exception());
      }
    };
    const detail::LoopOutcome outcome = detail::run_loop(link, std::move(options), hold_open, detail::Role::responsive);
    if (!outcome.started) return start->set_exception(outcome.failure);
    detail::print_failure(outcome, name);
    exit_code_ = outcome.code.value_or(0);
  };
  thread_ = detail::start_thread(name, std::move(body), stack_size);
  try {
    hold_ = started.get();
  } catch (...) {
    thread_.join();
    throw;
  }
}

LoopThread::~LoopThread() {
  if (!thread_.joinable()) return;
  end_->wake();
  thread_.join();
}

int LoopThread::join() {
  hold_.reset();
  thread_.join();
  return exit_code_;
}

}  // namespace rondo
