// Carries tasks from any thread to one owner, in order per sending thread. It is shared, and outlives its owner.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <rondo/detail/callback.hpp>
#include <rondo/detail/doorbell.hpp>
#include <rondo/detail/gate.hpp>
#include <rondo/detail/list.hpp>
#include <rondo/detail/shared_stack.hpp>
#include <rondo/detail/spare_places.hpp>
#include <span>

namespace rondo::detail {

// Ends the owner's sleep. Senders call it on their own threads, never after the mailbox has closed.
class Alarm {
 public:
  virtual void ring() noexcept = 0;

 protected:
  ~Alarm() = default;
};

class Mailbox;
struct MailLane;

// "Look at this", from any thread to a mailbox's owner. Unlike a task it is made beforehand, so waking with it cannot
// fail and leaves no memory on the sender's heap. Wakes that come before the owner has looked count as one.
class Notice : public Sleeper {
 public:
  explicit Notice(std::shared_ptr<Mailbox> mailbox) noexcept : mailbox_(std::move(mailbox)) {}

  void wake() noexcept override;
  // On the owner's thread.
  virtual void on_notice() = 0;
  [[nodiscard]] Mailbox& mailbox() const noexcept { return *mailbox_; }

 private:
  friend class Mailbox;
  friend class SharedStack<Notice>;

  Atomic<bool> is_posted_{false};  // whoever sets it may write `next`
  Notice* next = nullptr;          // NOLINT(readability-identifier-naming): as SharedStack calls it
  const std::shared_ptr<Mailbox> mailbox_;
};

// Must be owned by a std::shared_ptr.
class Mailbox : public std::enable_shared_from_this<Mailbox> {
 public:
  ~Mailbox() { discard(); }

  // Any thread.

  // False, with the task untouched, once closed. Throws std::bad_alloc.
  bool post(Task&& task);
  // Without memory the task takes one of a few spare places, and is then in no order with the others.
  // It is untouched unless accepted.
  enum class Offer : std::uint8_t { accepted, closed, no_room };
  [[nodiscard]] Offer offer(Task&& task) noexcept;
  // Ends the owner's sleep, with nothing to deliver.
  void wake() noexcept;
  // Roughly how many tasks wait.
  [[nodiscard]] std::size_t size() const noexcept { return std::max<std::ptrdiff_t>(0, count_.load()); }
  [[nodiscard]] bool is_closed() const noexcept { return gate_.is_closed(); }

  // The owner's thread.

  [[nodiscard]] bool has_mail() const noexcept { return unread_ || taken_notices_ != nullptr || gate_.has_notice(); }
  // Moves waiting tasks into `batch` and returns their number.
  std::size_t take(std::span<Task> batch) noexcept;
  // The next of the notices that had come by the last take(), if any is left.
  Ref<Notice> next_notice() noexcept;

  // After true the owner may block, and `alarm` rings if mail comes. `alarm` is the same in every call.
  [[nodiscard]] bool try_sleep(Alarm& alarm) noexcept;
  void end_sleep() noexcept { gate_.end_sleep(); }

  // Closes only if every accepted task has been taken.
  [[nodiscard]] bool try_close() noexcept { return !has_mail() && gate_.try_close(); }
  // Refuses further posts. What was accepted can still be taken.
  void close() noexcept { gate_.close(); }
  // Closes, and destroys the tasks that were never taken.
  void discard() noexcept;

 private:
  friend class Notice;

  Offer post(Task& task, bool may_use_spare) noexcept;
  bool enqueue(Task& task) noexcept;
  void notify() noexcept;
  void post(Notice& notice) noexcept;
  std::size_t take_from(MailLane& lane, std::span<Task> batch) noexcept;

  alignas(cache_line) Gate gate_;
  Atomic<std::ptrdiff_t> count_{0};  // of the tasks in lanes, which the owner may take before they are counted
  SharedStack<MailLane> new_lanes_;
  SharedStack<Notice> notices_;  // each holds a reference
  Alarm* alarm_ = nullptr;       // written before the first sleep, read by senders that saw a sleep

  alignas(cache_line) bool unread_ = false;  // the gate's notice was cleared, and the lanes not seen empty since
  Notice* taken_notices_ = nullptr;
  List<MailLane> lanes_;
  SparePlaces spares_;
};

}  // namespace rondo::detail
