#include <rondo/loop_handle.hpp>

namespace rondo {
namespace detail {
namespace {

constexpr MailedCalls::Kind handle_call{
    .name = "LoopHandle::call",
    .unfinished = "LoopHandle::call: the loop ended before the function had finished",
    .goes_to_a_loop = true};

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

void require_room(const LoopLink* loop, const char* operation) {
  if (loop == nullptr || loop->size() < most_queued_messages || loop->is_closed()) return;
  throw Error(errc::queue_full, std::string(operation) + ": " + std::to_string(most_queued_messages) +
                                    " tasks are waiting for that loop; use a port's send(), which waits for room");
}

void send_context_with(Task& task) { task = in_shared_context(std::move(task)); }

void trace_as_message(Task& task) {
  static Atomic<std::uint64_t> posts{0};
  const MessageId id = message_id(&posts, posts.fetch_add(1));
  trace_sent(id);
  task = [id, traced = std::move(task)]() mutable {
    trace_received(id);
    traced();
  };
}

MailedCalls& handle_calls() { return MailedCalls::of_this_loop<handle_call>(); }

void send_call(const std::shared_ptr<LoopLink>& target, MailedCalls& calls, std::unique_ptr<RemoteCall>& call) {
  require_room(target.get(), "LoopHandle::call");
  RemoteCall& sent = *call;
  Task task = calls.as_task(std::move(call));
  try {
    if (target) target->post(std::move(task));
  } catch (const std::bad_alloc&) {
    sent.fail(std::current_exception());  // the guard sends it back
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
