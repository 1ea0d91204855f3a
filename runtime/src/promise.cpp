#include <rondo/detail/failure_scope.hpp>
#include <rondo/detail/failure_trail.hpp>
#include <rondo/detail/no_destructor.hpp>
#include <rondo/promise.hpp>
#include <string>

namespace rondo::detail {
namespace {

// One for each place that calls this. A std::bad_alloc stands in until there is memory for it.
std::exception_ptr failure_made_once(auto make_error) noexcept {
  try {
    static const NoDestructor<std::exception_ptr> failure([&] {
      std::exception_ptr made = std::make_exception_ptr(make_error());
      keep_no_trail(made);
      return made;
    }());
    return failure.value;
  } catch (const std::bad_alloc&) {
    return lack_of_memory();
  }
}

}  // namespace

void RejectionQueue::push(PromiseCore& promise) noexcept {
  promise.next_rejection_ = nullptr;
  (empty() ? first_ : last_->next_rejection_) = &promise;
  last_ = &promise;
  ++size_;
}

PromiseCore& RejectionQueue::pop() noexcept {
  --size_;
  return *std::exchange(first_, first_->next_rejection_);
}

void PromiseCore::unsubscribe(Microtask& microtask) noexcept {
  (microtask.next != nullptr ? microtask.next : waiting_)->previous = microtask.previous;
  (&microtask == waiting_ ? waiting_ : microtask.previous->next) = microtask.next;
}

void PromiseCore::reject(std::exception_ptr error) noexcept {
  if (!error) error = make_failure(std::errc::invalid_argument, "a promise was rejected with a null exception_ptr");
  std::construct_at(&error_, std::move(error));
  status_ = Status::rejected;
  wake_waiting();
  if (is_handled()) return;
  references_ += one_producer;
  // Those handled meanwhile go now, or a long chain of awaits that fail and are caught would keep them all.
  RejectionQueue& rejections = current_loop->rejections;
  rejections.push(*this);
  while (!rejections.empty() && rejections.front().is_handled()) rejections.pop().release_rejection();
}

void PromiseCore::reject_as_broken() noexcept {
  // With no consumer, nobody was waiting for it, and nothing is lost. An exception may be about to drop that too.
  if (!has_consumers()) mark_handled();
  if (handling_ == Handling::none && std::uncaught_exceptions() != 0) handling_ = Handling::unless_held;
  constexpr auto make_error = [] {
    return Error(errc::broken_promise,
                 "a promise's resolver was dropped before resolve() or reject() was called, or its coroutine ended "
                 "without co_return");
  };
  std::exception_ptr failure = failure_made_once(make_error);
  try {
    // One of its own has a trail, which is all that can tell which promise it was.
    if (has_consumers() && current_loop != nullptr && !current_loop->is_ending()) {
      failure = std::make_exception_ptr(make_error());
    }
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): the shared one will do
  }
  reject(std::move(failure));
}

void PromiseCore::turn_into_taken() noexcept {
  std::construct_at(&error_, failure_made_once([] {
    return Error(std::errc::operation_not_permitted,
                 "this promise's value cannot be copied, and another consumer has taken it; "
                 "hold it in a shared_ptr to give it to several");
  }));
  status_ = Status::rejected;
}

void PromiseCore::release_rejection() noexcept {
  references_ -= one_producer;
  if (references_ == 0) free_rejected();
}

void PromiseCore::free_rejected() noexcept {
  std::destroy_at(&error_);
  free_block(this, block_size_);
}

std::exception_ptr caught_in_reaction(Site site) noexcept {
  std::exception_ptr failure = std::current_exception();
  add_to_trail(failure, {.kind = TrailEntry::Kind::reaction, .site = site});
  return failure;
}

void destroy_failed(std::coroutine_handle<> coroutine, std::exception_ptr failure) noexcept {
  const FailureScope cause(std::move(failure));
  coroutine.destroy();
}

void throw_empty(std::string_view operation) {
  throw Error(std::errc::invalid_argument,
              std::string(operation) + " was used on an empty object: it was moved from, or never given a value");
}

}  // namespace rondo::detail
