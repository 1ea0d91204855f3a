#include <rondo/detail/mailbox.hpp>

#include "mail_lane.hpp"

namespace rondo::detail {

bool Mailbox::post(Task&& task) {
  const Offer outcome = post(task, false);
  if (outcome == Offer::no_room) throw std::bad_alloc();
  return outcome == Offer::accepted;
}

Mailbox::Offer Mailbox::offer(Task&& task) noexcept { return post(task, true); }

Mailbox::Offer Mailbox::post(Task& task, bool may_use_spare) noexcept {
  if (!gate_.enter()) return Offer::closed;
  if (enqueue(task) || (may_use_spare && spares_.put(task))) {
    notify();
    return Offer::accepted;
  }
  gate_.leave();
  return Offer::no_room;
}

// False, with the task untouched, if there is no memory.
bool Mailbox::enqueue(Task& task) noexcept try {
  MailLane& lane = lane_of_this_thread(*this);
  lane.tasks.push(std::move(task));
  count_.fetch_add(1);
  if (!lane.is_listed.load() && !lane.is_listed.exchange(true)) {
    lane.retain();
    new_lanes_.push(lane);
  }
  return true;
} catch (const std::bad_alloc&) {
  return false;
}

void Mailbox::wake() noexcept {
  if (gate_.enter()) notify();
}

void Notice::wake() noexcept {
  if (!is_posted_.exchange(true)) mailbox_->post(*this);
}

void Mailbox::post(Notice& notice) noexcept {
  if (!gate_.enter()) return;
  notice.retain();
  notices_.push(notice);
  notify();
}

Ref<Notice> Mailbox::next_notice() noexcept {
  Notice* notice = taken_notices_;
  if (notice == nullptr) return {};
  taken_notices_ = notice->next;
  notice->is_posted_.exchange(false);  // an exchange, to see all that the merged wakes had done
  return Ref<Notice>::adopt(notice);
}

void Mailbox::notify() noexcept {
  if (gate_.notify()) alarm_->ring();
  gate_.leave();
}

std::size_t Mailbox::take(std::span<Task> batch) noexcept {
  if (!unread_) gate_.clear_notice();
  taken_notices_ = notices_.take_all(taken_notices_);
  for (MailLane* lane = new_lanes_.take_all(); lane != nullptr; lane = lane->next) lanes_.push_back(*lane);
  std::size_t count = spares_.take(batch);
  while (count != batch.size() && !lanes_.empty()) count += take_from(lanes_.pop_front(), batch.subspan(count));
  unread_ = count == batch.size();  // a short batch has been through every lane
  return count;
}

// A lane with tasks left goes to the back, so that senders take turns.
std::size_t Mailbox::take_from(MailLane& lane, std::span<Task> batch) noexcept {
  const std::size_t count = std::min(lane.tasks.readable(), batch.size());
  for (Task& task : batch.first(count)) {
    task = std::move(lane.tasks.front());
    lane.tasks.pop_front();
  }
  const bool has_more = lane.tasks.readable() != 0;
  if (!has_more) lane.is_listed.store(false);
  count_.fetch_sub(static_cast<std::ptrdiff_t>(count));
  if (has_more || (lane.tasks.readable() != 0 && !lane.is_listed.exchange(true))) {
    lanes_.push_back(lane);
  } else {
    lane.release();
  }
  return count;
}

bool Mailbox::try_sleep(Alarm& alarm) noexcept {
  if (alarm_ == nullptr) alarm_ = &alarm;
  return !has_mail() && gate_.try_sleep();
}

void Mailbox::discard() noexcept {
  gate_.close();
  for (Task task; take({&task, 1}) != 0;) task.reset();
  while (next_notice()) {
  }
}

}  // namespace rondo::detail
