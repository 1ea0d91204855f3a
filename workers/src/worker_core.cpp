#include <sched.h>

#include <cerrno>
#include <rondo/detail/failure_scope.hpp>
#include <rondo/detail/platform.hpp>
#include <rondo/detail/worker_core.hpp>
#include <rondo/timers.hpp>
#include <string>

namespace rondo::detail {
namespace {

void pin_this_thread(int cpu) {
  cpu_set_t only;
  CPU_ZERO(&only);
  CPU_SET(static_cast<std::size_t>(cpu), &only);  // a number out of range leaves the set empty, which is refused
  if (sched_setaffinity(0, sizeof only, &only) == 0) return;
  throw Error(static_cast<std::errc>(errno), "start_worker: cannot pin the worker to CPU " + std::to_string(cpu));
}

LoopOutcome run_worker(const std::shared_ptr<LoopLink>& link, WorkerOptions options, Handle<PortCore> parent,
                       std::unique_ptr<WorkerEntry> entry) {
  LoopOutcome outcome = run_loop(link, std::move(options.loop), [&] {
    if (options.cpu) pin_this_thread(*options.cpu);
    parent->bind("start_worker", {});  // it ends with this thread, so it may not leave
    entry->call(std::move(parent));
  });
  if (outcome.stuck) print_failure(outcome, options.name);
  const FailureScope cause(outcome.cause(options.name));
  entry.reset();
  parent = {};
  return outcome;
}

}  // namespace

// A posted task would leave memory on the heap of the ending thread, which slows every later exit on mimalloc 2.0.
class WorkerCore::EndNotice final : public Notice {
 public:
  explicit EndNotice(WorkerCore& worker) : Notice(current_loop->link), worker_(worker) {}
  void on_notice() override { worker_.on_thread_end(); }

 private:
  WorkerCore& worker_;
};

WorkerCore::WorkerCore(const WorkerOptions& options, PortCore& port, Handle<PortCore> far_port,
                       std::unique_ptr<WorkerEntry> entry, Site site)
    : Resource(Nature::work), link(std::make_shared<LoopLink>()), port_(port), kind_("worker '" + options.name + "'") {
  port_->bind("start_worker", site);
  // The thread may use `this`: the parent keeps it open until the join.
  WorkerOptions named = options;
  named.loop.name = options.name;
  auto body = [this, options = std::move(named), ended = make_ref<EndNotice>(*this), far_port = std::move(far_port),
               entry = std::move(entry)]() mutable {
    outcome_ = run_worker(link, std::move(options), std::move(far_port), std::move(entry));
    ended->wake();
  };
  thread_ = start_thread(options.name, std::move(body), options.loop.stack_size);
  port_->set_worker(this);
  open(site);
  ends_with_parent_.emplace(current_loop->link->stop.get_token(), Terminate{link.get()});
}

WorkerCore::~WorkerCore() { port_->set_worker(nullptr); }

void WorkerCore::on_thread_end() {
  join_ending_thread(thread_);
  ends_with_parent_.reset();
  port_->await_epilogue();
  set_busy(false);  // the port holds the loop from here
  release_terminators();
}

void WorkerCore::on_epilogue(LoopCore& loop) noexcept {
  const Ref<WorkerCore> keep(*this);
  if (outcome_.failure && error_listeners.listener_count() != 0) {
    claimed_ = outcome_.failure;
    loop.dispatch(site(), [this] { error_listeners.emit(outcome_.failure); });
  } else if (!has_handles() || !port_->may_receive(outcome_.failure)) {
    loop.dispatch({}, [this] { raise_unclaimed_failure(); });
  }
  error_listeners = {};
  exit_delivered_ = true;
  loop.dispatch(site(), [this] {
    exit_waiters_.resolve_all(exit_code());
    std::exchange(exit_listeners_, {}).emit(exit_code());
  });
  loop.dispatch(site(), [this] { terminators_.resolve_all(exit_code()); });
  if (!has_unclaimed_failure()) finish();
}

void WorkerCore::on_failure_received(const std::exception_ptr& failure) noexcept {
  if (!claimed_) claimed_ = failure;
  if (exit_delivered_ && !has_unclaimed_failure()) finish();
}

void WorkerCore::release_terminators() noexcept {
  if (!thread_.joinable() && port_->is_paused()) terminators_.resolve_all(exit_code());
}

void WorkerCore::raise_unclaimed_failure() noexcept {
  if (!has_unclaimed_failure()) return;
  claimed_ = outcome_.failure;
  current_loop->running = Site();
  current_loop->report_uncaught(outcome_.failure, [this] { return kind_ + " failed: " + outcome_.failure_kind; });
}

void WorkerCore::on_loop_end() noexcept {
  if (thread_.joinable()) {
    link->terminate();
    thread_.join();
  } else if (exit_delivered_) {
    raise_unclaimed_failure();
  }
  ends_with_parent_.reset();
  error_listeners = {};
  exit_listeners_ = {};
  exit_waiters_.clear();
  terminators_.clear();
}

void WorkerCore::add_exit_listener(Callback<void(const int&)> listener) {
  require_owner(owner(), "Worker::on_exit");
  if (!exit_delivered_) {
    exit_listeners_.on(std::move(listener));
  } else {
    set_immediate([listener = std::move(listener), code = exit_code()]() mutable { listener(code); });
  }
}

Promise<int> WorkerCore::wait_for_exit(const char* operation, Waiters<int>& waiters, const std::stop_token& token) {
  require_owner(owner(), operation);
  if (exit_delivered_ && !token.stop_requested()) return resolved(exit_code());
  return waiters.wait(operation, token);
}

Promise<int> WorkerCore::exited(const std::stop_token& token) {
  return wait_for_exit("Worker::exited", exit_waiters_, token);
}

Promise<int> WorkerCore::terminate(const std::stop_token& token) {
  require_owner(owner(), "Worker::terminate");
  link->terminate();  // first, so that it needs no memory
  Promise<int> ended = wait_for_exit("Worker::terminate", terminators_, token);
  set_both_refs(true);  // so that the promise gets to settle
  release_terminators();
  return ended;
}

void WorkerCore::set_both_refs(bool has_ref) noexcept {
  set_ref(has_ref);
  port_->set_ref(has_ref);
}

void WorkerCore::on_last_handle() noexcept {
  port_->let_go_when_idle();
  if (!exit_delivered_ || !is_open()) return;
  // Not from inside the destructor that brought us here.
  const auto conclude = [worker = Ref(*this)] {
    worker->raise_unclaimed_failure();
    worker->finish();
  };
  try {
    next_tick(conclude);
  } catch (const std::bad_alloc&) {
    defer_to_pending_phase(conclude, site());
  }
}

}  // namespace rondo::detail
