// Remote calls that travel as tasks, and come back through their caller's mailbox.
#pragma once

#include <memory>
#include <rondo/detail/remote_call.hpp>
#include <string_view>

namespace rondo::detail {

// One loop's outstanding calls of one kind.
class MailedCalls final : public Resource {
 public:
  struct Kind {
    std::string_view name;
    std::string_view unfinished;  // the error for a call whose task is destroyed first
    bool goes_to_a_loop;
  };

  template <const Kind& Which>
  static MailedCalls& of_this_loop() {
    struct Local {
      Ref<MailedCalls> calls = make_ref<MailedCalls>(Which);
    };
    require_loop(Which.name);
    MailedCalls& calls = *loop_local<Local>().calls;
    if (!calls.is_open()) calls.open({});
    return calls;
  }

  explicit MailedCalls(const Kind& kind) : Resource(Nature::work), kind_(kind) { set_busy(false); }

  [[nodiscard]] std::string_view kind() const noexcept override { return kind_.name; }
  [[nodiscard]] std::size_t backlog() noexcept override { return pending.waiting(); }
  [[nodiscard]] bool waits_for_a_loop() const noexcept override { return kind_.goes_to_a_loop; }

  // Runs the call, if it is run, and sends it back when it is destroyed.
  Task as_task(std::unique_ptr<RemoteCall> call) noexcept;

  PendingCalls pending{*this};

 private:
  void on_loop_end() noexcept override { pending.abandon(); }

  const Kind& kind_;
};

}  // namespace rondo::detail
