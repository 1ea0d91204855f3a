#include <rondo/loop_handle.hpp>

namespace rondo {
namespace detail {
namespace {

class HandleCalls final : public Resource {
 public:
  HandleCalls() : Resource(Nature::work) { set_busy(false); }
  [[nodiscard]] std::string_view kind() const noexcept override { return "LoopHandle::call"; }

  CallBook book{*this};

 private:
  void on_loop_end() noexcept override { book.abandon(); }
};

struct LocalCalls {
  Ref<HandleCalls> calls = make_ref<HandleCalls>();
};

// Owns a call while it is away, and sends it home when destroyed: run, or refused, or cut short by the loop's end.
class Escort {
 public:
  Escort(std::unique_ptr<RemoteCall> call, CallBook& book) noexcept
      : call_(std::move(call)), home_(current_loop->link), book_(&book) {}
  Escort(Escort&&) noexcept = default;

  ~Escort() {
    if (!call_) return;
    if (!call_->has_outcome()) {
      call_->fail(cut_short(errc::closed, "LoopHandle::call: the loop ended before the function had finished"));
    }
    trace_sent(call_->homeward());
    // The book lives for as long as its loop runs tasks.
    post_surely(*home_, [call = std::move(call_), book = book_]() mutable { book->complete(std::move(call)); });
  }

  [[nodiscard]] RemoteCall& call() const noexcept { return *call_; }

  void operator()() {
    if (!call_->claim()) return;
    if (call_->may_suspend()) return run_escorted(std::move(*this));
    call_->run();
  }

 private:
  std::unique_ptr<RemoteCall> call_;
  std::shared_ptr<LoopLink> home_;
  CallBook* book_;
};

class Hold final : public Resource {
 public:
  explicit Hold(Nature nature) : Resource(nature) {}
  [[nodiscard]] std::string_view kind() const noexcept override { return "keep_alive"; }

 private:
  void on_loop_end() noexcept override {}
};

}  // namespace

LoopLink* link_of(const LoopHandle& handle) noexcept { return handle.link_.get(); }

bool post_surely(const LoopHandle& target, Task&& task) noexcept {
  return link_of(target) != nullptr && post_surely(*link_of(target), std::move(task));
}

void trace_as_message(Task& task) {
  static Atomic<std::uint64_t> posts{0};
  const MessageId id = message_id(&posts, posts.fetch_add(1));
  trace_sent(id);
  task = [id, traced = std::move(task)]() mutable {
    trace_received(id);
    traced();
  };
}

CallBook& book_of_handle_calls() {
  require_loop("LoopHandle::call");
  HandleCalls& calls = *loop_local<LocalCalls>().calls;
  if (!calls.is_open()) calls.open({});
  return calls.book;
}

void send_call(const std::shared_ptr<LoopLink>& target, CallBook& book, std::unique_ptr<RemoteCall>& call) {
  RemoteCall& sent = *call;
  Task task = Escort(std::move(call), book);
  try {
    if (target) target->post(std::move(task));
  } catch (const std::bad_alloc&) {
    sent.fail(std::current_exception());  // the escort brings it home
  }
}

}  // namespace detail

LoopHandle this_loop() { return LoopHandle(detail::require_loop("this_loop").link); }

KeepAlive::KeepAlive(detail::Resource::Nature nature, detail::Site site) {
  const auto hold = detail::make_ref<detail::Hold>(nature);
  hold->open(site);
  // The loop owns the hold, so only a task that the loop runs, or its own running thread, may touch it.
  const auto let_go = [link = detail::current_loop->link, owner = hold->owner()](detail::Resource* held) {
    if (owner == detail::current_loop_id && !detail::current_loop->is_ending()) {
      held->finish();
    } else {
      detail::post_surely(*link, [held] { held->finish(); });
    }
  };
  hold_.reset(hold.get(), let_go);
}

KeepAlive keep_alive(detail::Site site) { return {detail::Resource::Nature::work, site}; }

}  // namespace rondo
