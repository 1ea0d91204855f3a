#include <concurrentqueue.h>

#include <algorithm>
#include <optional>
#include <rondo/detail/mailbox.hpp>
#include <rondo/detail/spare_places.hpp>
#include <unordered_map>

namespace rondo::detail {

struct QueueTraits : moodycamel::ConcurrentQueueDefaultTraits {
  // NOLINTNEXTLINE(readability-identifier-naming): every sender has a token, so no table of tokenless ones
  static constexpr std::size_t INITIAL_IMPLICIT_PRODUCER_HASH_SIZE = 0;
};

struct Mailbox::Queue {
  std::size_t take(std::span<Task> batch) noexcept {
    const std::span rest = batch.subspan(spares.take(batch));
    return batch.size() - rest.size() + (rest.empty() ? 0 : tasks.try_dequeue_bulk(reader, rest.begin(), rest.size()));
  }

  moodycamel::ConcurrentQueue<Task, QueueTraits> tasks{0};
  moodycamel::ConsumerToken reader{tasks};
  SparePlaces spares;
};

// One thread's tokens, one for each mailbox that it has posted to. A token keeps that thread's tasks in order, and
// its lane in the queue is reused once the thread has ended.
class Mailbox::Senders {
 public:
  ~Senders() { thread_is_ending = true; }

  // The caller is inside the mailbox's gate. False, with the task untouched, if there is no memory.
  static bool enqueue(Mailbox& mailbox, Task& task) noexcept try {
    auto& tasks = mailbox.queue_->tasks;
    if (thread_is_ending) {
      const moodycamel::ProducerToken token(tasks);
      return token.valid() && tasks.enqueue(token, std::move(task));
    }
    static thread_local Senders senders;
    return tasks.enqueue(senders.token_for(mailbox), std::move(task));
  } catch (const std::bad_alloc&) {
    return false;
  }

 private:
  struct Sender {
    explicit Sender(Mailbox& target) : mailbox(target.shared_from_this()), token(target.queue_->tasks) {
      if (!token->valid()) throw std::bad_alloc();
    }
    ~Sender() {
      const std::lock_guard lock(mailbox->teardown_);
      token.reset();
    }
    std::shared_ptr<Mailbox> mailbox;
    std::optional<moodycamel::ProducerToken> token;
  };

  moodycamel::ProducerToken& token_for(Mailbox& mailbox) {
    if (latest_ == nullptr || latest_->mailbox.get() != &mailbox) {
      latest_ = nullptr;
      if (senders_.size() >= sweep_at_) forget_closed_mailboxes();
      latest_ = &senders_.try_emplace(&mailbox, mailbox).first->second;
    }
    return *latest_->token;  // NOLINT(bugprone-unchecked-optional-access): empty only while it is destroyed
  }

  void forget_closed_mailboxes() {
    std::erase_if(senders_, [](const auto& entry) { return entry.first->is_closed(); });
    sweep_at_ = std::max(first_sweep, 2 * senders_.size());
  }

  static constexpr std::size_t first_sweep = 16;
  static inline constinit thread_local bool thread_is_ending = false;

  std::unordered_map<Mailbox*, Sender> senders_;
  Sender* latest_ = nullptr;
  std::size_t sweep_at_ = first_sweep;
};

Mailbox::Mailbox() : queue_(std::make_unique<Queue>()) {}

Mailbox::~Mailbox() = default;

bool Mailbox::post(Task&& task) {
  const Offer outcome = post(task, false);
  if (outcome == Offer::no_room) throw std::bad_alloc();
  return outcome == Offer::accepted;
}

Mailbox::Offer Mailbox::offer(Task&& task) noexcept { return post(task, true); }

Mailbox::Offer Mailbox::post(Task& task, bool may_use_spare) noexcept {
  if (!gate_.enter()) return Offer::closed;
  if (Senders::enqueue(*this, task) || (may_use_spare && queue_->spares.put(task))) {
    notify();
    return Offer::accepted;
  }
  gate_.leave();
  return Offer::no_room;
}

std::size_t Mailbox::size() const noexcept { return queue_->tasks.size_approx(); }

void Mailbox::wake() noexcept {
  if (gate_.enter()) notify();
}

void Notice::wake() noexcept {
  if (!is_posted_.exchange(true)) mailbox_->post(*this);
}

void Mailbox::post(Notice& notice) noexcept {
  if (!gate_.enter()) return;
  notice.retain();
  notice.next_ = notices_.load();
  while (!notices_.compare_exchange_weak(notice.next_, &notice)) {
  }
  notify();
}

void Mailbox::take_notices() noexcept {
  if (notices_.load() == nullptr) return;
  for (Notice* notice = notices_.exchange(nullptr); notice != nullptr;) {
    Notice* older = std::exchange(notice->next_, taken_notices_);
    taken_notices_ = std::exchange(notice, older);
  }
}

Ref<Notice> Mailbox::next_notice() noexcept {
  Notice* notice = taken_notices_;
  if (notice == nullptr) return {};
  taken_notices_ = notice->next_;
  notice->is_posted_.exchange(false);  // an exchange, to see all that the merged wakes had done
  return Ref<Notice>::adopt(notice);
}

void Mailbox::notify() noexcept {
  if (gate_.notify()) alarm_->ring();
  gate_.leave();
}

std::size_t Mailbox::take(std::span<Task> batch) noexcept {
  if (!unread_) gate_.clear_notice();
  take_notices();
  const std::size_t count = queue_->take(batch);
  unread_ = count == batch.size();  // a short batch has been through every lane
  return count;
}

bool Mailbox::try_sleep(Alarm& alarm) noexcept {
  if (alarm_ == nullptr) alarm_ = &alarm;
  return !has_mail() && gate_.try_sleep();
}

void Mailbox::discard() noexcept {
  gate_.close();
  if (!queue_) return;
  take_notices();
  while (next_notice()) {
  }
  // Tasks die outside the lock: their destructors are the user's, and may post to other mailboxes.
  for (Task task; queue_->take({&task, 1}) != 0;) task.reset();
  const std::lock_guard lock(teardown_);
  queue_.reset();
  unread_ = false;
}

}  // namespace rondo::detail
