// What a connection's threads give to its loop, in one order. The loop's own mailbox keeps only each thread's order,
// so there a loss or a pong would overtake the messages that came before it.
//
//  - Each task has a turn in the loop's mailbox, and a turn runs the oldest task, whichever thread posted either.
//  - `mutex_` guards the fields below it. No task runs or is destroyed under it.
#pragma once

#include <list>
#include <memory>
#include <mutex>
#include <rondo/loop_handle.hpp>
#include <rondo/nats/error.hpp>

namespace rondo::nats::detail {

class Inbox : public std::enable_shared_from_this<Inbox> {
 public:
  // Any thread. Throws std::bad_alloc.
  void post(Task task);

  // Destroys the tasks that wait, and those that are posted later.
  void close() noexcept;

 private:
  void run_oldest();

  const LoopHandle loop_ = this_loop();

  std::mutex mutex_;
  std::list<Task> tasks_;
  bool is_closed_ = false;
};

}  // namespace rondo::nats::detail
