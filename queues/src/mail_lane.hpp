// One thread's tasks for one mailbox, in order.
//
// The mailbox reads only the lanes that are listed with it, so a thread that has stopped posting costs it nothing.
// Whoever sets `is_listed` lists the lane, with a reference. Each side changes the mailbox's count of tasks between its
// two steps, and those changes have one order, so one side sees the other:
//
//   sender: push the task,      add to the count,     load `is_listed`
//   owner:  clear `is_listed`,  take from the count,  look for tasks
#pragma once

#include <rondo/detail/channel_queue.hpp>
#include <rondo/detail/mailbox.hpp>

namespace rondo::detail {

struct MailLane : SharedCounted, Link<MailLane> {
  ChannelQueue<Task, true> tasks;  // the sender may be a plain thread
  Atomic<bool> is_listed{false};
  MailLane* next = nullptr;
};

// Throws std::bad_alloc.
MailLane& lane_of_this_thread(Mailbox& mailbox);

}  // namespace rondo::detail
