#include <rondo/detail/failure_scope.hpp>
#include <rondo/detail/failure_trail.hpp>
#include <rondo/detail/remote_call.hpp>

namespace rondo::detail {

void throw_no_loop_state() {
  throw Error(std::errc::invalid_argument,
              "the function takes one more parameter than it was given arguments, and its loop has no state of that "
              "type; pass the argument, or have the pool's init return exactly that type");
}

std::exception_ptr cut_short(errc code, std::string_view what) noexcept {
  return make_failure(code, [what, cause = FailureScope::current()] {
    return std::string(what) + (cause ? " (" + describe(cause) + ")" : "");
  });
}

void PendingCall::refuse(const std::exception_ptr& failure) noexcept {
  retire();
  if (promise.is_pending()) failure ? promise.reject(failure) : promise.reject_as_broken();
  promise.release_rejection();
}

RemoteCall::Extras& RemoteCall::extras() {
  if (!extras_) extras_ = make_ref<Extras>();
  return *extras_;
}

PromiseCore* RemoteCall::start_with_extras() noexcept {
  if (extras_->token.stop_requested()) return fail_to_start(cancellation_of("a queued call"));
  Ref<LocalContext> context;
  try {
    if (extras_->context) context = make_ref<LocalContext>(std::move(extras_->context));
  } catch (const std::bad_alloc&) {
    return fail_to_start(std::current_exception());
  }
  const ContextScope scope(context);
  return start_with(extras_->token);
}

PromiseCore* RemoteCall::fail_to_start(std::exception_ptr failure) noexcept {
  trace_received(outward());
  fail(std::move(failure));
  finish(Disposition::run);
  return nullptr;
}

void PendingCalls::refuse(const RemoteCall& failed) noexcept {
  add_to_trail(failed.failure_, {.kind = TrailEntry::Kind::remote_call, .site = failed.site_});
  failed.pending_->refuse(failed.failure_);
}

void PendingCalls::watch(RemoteCall& call, const std::stop_token& token) {
  call.extras().token = token;
  call.pending_->watcher.watch(token, [this, &call, &pending = *call.pending_, extras = call.extras_] {
    if (extras->claimed.exchange(true)) return;  // it is running, and settles when it returns
    if (withdrawals_ != nullptr) withdrawals_->fetch_add(1);
    stop_waiting_for_one();
    pending.promise.reject(cancellation_of("a queued call"));
    // Another thread destroys the call only if it cannot send it back.
    if (!current_loop->link->is_closed()) call.destroy_arguments(pending.promise.error());
  });
}

void PendingCalls::abandon() noexcept {
  while (!calls_.empty()) calls_.front().refuse(nullptr);
  waiting_ = 0;
}

}  // namespace rondo::detail
