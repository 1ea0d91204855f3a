// Which loop runs on which thread.
#include <pthread.h>

#include <array>
#include <cstdio>
#include <mutex>
#include <optional>
#include <rondo/detail/launch.hpp>
#include <rondo/detail/no_destructor.hpp>
#include <rondo/detail/spare_places.hpp>
#include <thread>
#include <unordered_map>
#include <vector>

#include "loop.hpp"

namespace rondo::detail {
namespace {

constexpr unsigned run_bits = 32;
constexpr std::chrono::microseconds pause_without_memory{200};
constexpr const char* stuck_main = "the main coroutine can never finish: nothing is left to settle what it awaits";

// The id of this thread's latest loop. Zero before its first.
constinit thread_local std::uint64_t latest_id = 0;

LoopId next_loop_id() noexcept {
  static Atomic<std::uint64_t> threads{0};
  if (latest_id == 0) latest_id = (threads.fetch_add(1) + 1) << run_bits;
  return LoopId{++latest_id};
}

// The running loops, for objects that are destroyed on the wrong thread.
struct Directory {
  struct Entry {
    std::shared_ptr<LoopLink> link;
    std::vector<Task> late;  // what came after the mailbox had closed
  };

  std::shared_ptr<LoopLink> link_of(LoopId loop) noexcept {
    const std::lock_guard lock(mutex);
    const auto found = loops.find(loop);
    return found != loops.end() ? found->second.link : nullptr;
  }

  // Takes `holder` until that loop is gone. Waiting for memory is no way out, since the loop may be joining this
  // thread.
  void keep_if_running(LoopId loop, Task& holder) noexcept try {
    const std::lock_guard lock(mutex);
    if (const auto found = loops.find(loop); found != loops.end()) found->second.late.push_back(std::move(holder));
  } catch (const std::bad_alloc&) {
    alignas(Task) std::array<std::byte, sizeof(Task)> never_destroyed;
    ::new (never_destroyed.data()) Task(std::move(holder));
  }

  std::mutex mutex;
  std::unordered_map<LoopId, Entry> loops;
};

Directory& directory() {
  static NoDestructor<Directory> instance;
  return instance.value;
}

// A child finds the directory whole.
[[gnu::constructor]] void guard_directory_across_forks() {
  constexpr auto unlock = [] { directory().mutex.unlock(); };
  pthread_atfork([] { directory().mutex.lock(); }, unlock, unlock);
}

// Makes a loop the calling thread's.
class CurrentLoopScope : Pinned {
 public:
  explicit CurrentLoopScope(Loop& loop) : id_(next_loop_id()) {
    Directory::Entry entry{.link = loop.link, .late = {}};
    entry.late.reserve(SparePlaces::count);
    {
      const std::lock_guard lock(directory().mutex);
      directory().loops.emplace(id_, std::move(entry));
    }
    current_loop = &loop;
    current_loop_id = id_;
    open_block_cache();
  }

  ~CurrentLoopScope() {
    current_loop = nullptr;
    current_loop_id = LoopId::none;
    close_block_cache();
    std::unique_lock lock(directory().mutex);
    const auto entry = directory().loops.extract(id_);
    lock.unlock();  // before the late objects are destroyed
  }

 private:
  LoopId id_;
  ContextScope no_context_;  // a blocking call may run a loop of its own
};

}  // namespace

LoopOutcome run_loop(std::shared_ptr<LoopLink> link, LoopOptions options, Task main, Role role) {
  if (current_loop != nullptr) {
    throw Error(std::errc::resource_deadlock_would_occur,
                "run or block_on was called on a thread that is running a loop; await the promise, or start a worker");
  }
  if (!options.stall_limit)
    options.stall_limit = role == Role::responsive ? usual_stall_limit : std::chrono::seconds(0);
  std::optional<Loop> loop;
  std::optional<CurrentLoopScope> scope;
  try {
    scope.emplace(loop.emplace(link, std::move(options)));
    loop->announce();
  } catch (...) {
    scope.reset();
    link->discard();
    return LoopOutcome::failure_to_start(std::current_exception());
  }
  return loop->run(std::move(main));
}

std::exception_ptr LoopOutcome::cause(const std::string& loop_name) const noexcept {
  if (failure || code.value_or(0) == 0) return failure;
  return make_failure(errc::worker_exited,
                      [&] { return "loop '" + loop_name + "' ended with code " + std::to_string(code.value_or(0)); });
}

void print_failure(const LoopOutcome& outcome, const std::string& loop_name) noexcept {
  if (outcome.failure) {
    print_explained([&] { return "loop '" + loop_name + "': " + outcome.failure_kind; }, outcome.failure);
  } else if (outcome.stuck) {
    std::fprintf(stderr, "rondo: loop '%s': %s%s\n", loop_name.c_str(), stuck_main, outcome.stuck->c_str());
  }
}

void throw_unfinished(const LoopOutcome& outcome) {
  if (outcome.stuck) throw Error(errc::broken_promise, std::string("block_on: ") + stuck_main + *outcome.stuck);
  throw Error(errc::cancelled, "block_on: the loop was ended with code " + std::to_string(outcome.code.value_or(0)) +
                                   " before main finished");
}

void join_ending_thread(Thread& thread) { thread.join(Loop::current().options.spin_interval); }

bool is_of_this_thread(LoopId loop) noexcept {
  return static_cast<std::uint64_t>(loop) >> run_bits == latest_id >> run_bits;
}

void throw_no_loop(std::string_view operation) {
  throw Error(errc::no_loop, std::string(operation) +
                                 " needs a loop, and this thread is not running one; use it inside rondo::run, or "
                                 "reach a loop through its LoopHandle");
}

void throw_foreign(LoopId owner, std::string_view operation) {
  if (is_of_this_thread(owner)) {
    throw Error(errc::no_loop, std::string(operation) + " was used after the loop that it belongs to had ended");
  }
  throw Error(errc::wrong_thread, std::string(operation) +
                                      " was used on another thread than its loop's; post to that loop through its "
                                      "LoopHandle instead");
}

bool post_surely(Mailbox& target, Task&& task) noexcept {
  for (;; std::this_thread::sleep_for(pause_without_memory)) {
    const Mailbox::Offer outcome = target.offer(std::move(task));  // NOLINT(bugprone-use-after-move): it was refused
    if (outcome != Mailbox::Offer::no_room) return outcome == Mailbox::Offer::accepted;
    if (current_loop != nullptr && current_loop->link.get() == &target) break;
  }
  fail_loop(lack_of_memory());
  return false;
}

void destroy_on_owner(LoopId owner, Task holder) noexcept {
  const std::shared_ptr<LoopLink> link = directory().link_of(owner);
  if (!link || post_surely(*link, std::move(holder))) return;
  directory().keep_if_running(owner, holder);  // NOLINT(bugprone-use-after-move): a refused post leaves the task
}

}  // namespace rondo::detail
