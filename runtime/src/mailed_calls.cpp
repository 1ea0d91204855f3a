#include <rondo/detail/mailed_calls.hpp>

namespace rondo::detail {
namespace {

struct ReplyByMail {
  [[nodiscard]] std::exception_ptr unfinished() const noexcept { return cut_short(errc::closed, kind->unfinished); }

  void operator()(std::unique_ptr<RemoteCall> call) const noexcept {
    trace_sent(call->homeward());
    post_surely(*caller, [call = std::move(call), pending = calls]() mutable { pending->complete(std::move(call)); });
  }

  std::shared_ptr<LoopLink> caller;
  PendingCalls* calls;  // they live for as long as their loop runs tasks
  const MailedCalls::Kind* kind;
};

static_assert(sizeof(CallGuard<ReplyByMail>) <= Task::inline_size);

}  // namespace

Task MailedCalls::as_task(std::unique_ptr<RemoteCall> call) noexcept {
  return [guard = CallGuard(std::move(call), ReplyByMail{current_loop->link, &pending, &kind_})]() mutable {
    if (!guard.call().claim()) return;
    if (current_loop != nullptr) current_loop->running = guard.call().site();
    try {
      auto suspended = std::make_unique<SuspendedCall<ReplyByMail>>();
      if (PromiseCore* awaited = guard.call().start()) {
        SuspendedCall<ReplyByMail>::await(std::move(suspended), *awaited, std::move(guard));
      }
    } catch (const std::bad_alloc&) {
      guard.call().fail(std::current_exception());
    }
  };
}

}  // namespace rondo::detail
