// A worker as its parent's loop sees it, apart from the types of its messages.
//
// How it ends:
//  1. The worker's loop ends. Its thread closes its port, with the failure if there is one, stores the outcome and
//     posts a notice to the parent.
//  2. The parent joins the thread, and waits until the port's listeners have had every message and the close.
//  3. The failure goes to the error listeners; then the exit code goes to the exit listeners and promises.
//  4. A failure that no listener got becomes the parent's own, as soon as no receive() can come to it any more.
// A listener may be awaiting terminate(), so that promise also settles at step 2 if the listener holds a message back.
// If the parent ends first, its stop token terminates the worker, and the parent joins the thread as it shuts down.
#pragma once

#include <exception>
#include <memory>
#include <optional>
#include <rondo/detail/launch.hpp>
#include <rondo/detail/port_core.hpp>
#include <rondo/emitter.hpp>
#include <rondo/loop_handle.hpp>
#include <rondo/worker_options.hpp>
#include <stop_token>

namespace rondo::detail {

// What runs on the worker's thread, and is destroyed there.
struct WorkerEntry : Pinned {
  virtual ~WorkerEntry() = default;
  virtual void call(Handle<PortCore> parent) = 0;
};

class WorkerCore final : public Resource, PortWorker {
 public:
  WorkerCore(const WorkerOptions& options, PortCore& port, Handle<PortCore> far_port,
             std::unique_ptr<WorkerEntry> entry, Site site);
  ~WorkerCore() override;

  [[nodiscard]] std::string_view kind() const noexcept override { return kind_; }
  [[nodiscard]] bool waits_for_a_loop() const noexcept override { return true; }

  void add_exit_listener(Callback<void(const int&)> listener);
  Promise<int> exited(const std::stop_token& token);
  Promise<int> terminate(const std::stop_token& token);
  void set_both_refs(bool has_ref) noexcept;

  Emitter<std::exception_ptr> error_listeners;
  const std::shared_ptr<LoopLink> link;

 private:
  class EndNotice;
  struct Terminate {
    LoopLink* link;
    void operator()() const noexcept { link->terminate(); }
  };

  void on_thread_end();
  void on_epilogue(LoopCore& loop) noexcept override;
  void on_failure_received(const std::exception_ptr& failure) noexcept override;
  void on_pause() noexcept override { release_terminators(); }
  void on_loop_end() noexcept override;
  void on_last_handle() noexcept override;
  void raise_unclaimed_failure() noexcept;
  void release_terminators() noexcept;
  Promise<int> wait_for_exit(const char* operation, Waiters<int>& waiters, const std::stop_token& token);
  [[nodiscard]] int exit_code() const noexcept { return outcome_.code.value_or(0); }
  [[nodiscard]] bool has_unclaimed_failure() const noexcept { return outcome_.failure && outcome_.failure != claimed_; }

  Ref<PortCore> port_;
  Thread thread_;
  LoopOutcome outcome_;  // the worker's thread writes it, and the parent reads it after the join
  std::string kind_;     // with its name
  std::optional<std::stop_callback<Terminate>> ends_with_parent_;
  Emitter<int> exit_listeners_;
  Waiters<int> exit_waiters_;
  Waiters<int> terminators_;
  std::exception_ptr claimed_;  // what has been heard, which may be only what the worker closed its port with
  bool exit_delivered_ = false;
};

}  // namespace rondo::detail
