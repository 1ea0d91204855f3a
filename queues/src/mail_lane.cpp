#include "mail_lane.hpp"

#include <pthread.h>

#include <algorithm>
#include <unordered_map>

namespace rondo::detail {
namespace {

// One thread's lanes, one for each mailbox that it has posted to.
class ThreadLanes {
 public:
  MailLane& lane_for(Mailbox& mailbox) {
    if (latest_ == nullptr || latest_->mailbox.get() != &mailbox) {
      latest_ = nullptr;
      if (entries_.size() >= sweep_at_) forget_closed_mailboxes();
      latest_ = &entries_.try_emplace(&mailbox, mailbox).first->second;
    }
    return *latest_->lane;
  }

 private:
  struct Entry {
    explicit Entry(Mailbox& target) : mailbox(target.shared_from_this()) {}
    std::shared_ptr<Mailbox> mailbox;  // keeps its address from being used again
    Ref<MailLane> lane = make_ref<MailLane>();
  };

  void forget_closed_mailboxes() {
    std::erase_if(entries_, [](const auto& entry) { return entry.first->is_closed(); });
    sweep_at_ = std::max(first_sweep, 2 * entries_.size());
  }

  static constexpr std::size_t first_sweep = 16;

  std::unordered_map<Mailbox*, Entry> entries_;
  Entry* latest_ = nullptr;
  std::size_t sweep_at_ = first_sweep;
};

constinit thread_local ThreadLanes* thread_lanes = nullptr;

// A key's destructor runs after those of thread_local objects, so what they post keeps its order.
[[gnu::noinline]] void make_thread_lanes() {
  static const pthread_key_t key = [] {
    pthread_key_t made{};
    if (pthread_key_create(&made, [](void*) { delete std::exchange(thread_lanes, nullptr); }) != 0) {
      throw std::bad_alloc();
    }
    return made;
  }();
  auto lanes = std::make_unique<ThreadLanes>();
  if (pthread_setspecific(key, lanes.get()) != 0) throw std::bad_alloc();
  thread_lanes = lanes.release();
}

}  // namespace

MailLane& lane_of_this_thread(Mailbox& mailbox) {
  if (thread_lanes == nullptr) make_thread_lanes();
  return thread_lanes->lane_for(mailbox);
}

}  // namespace rondo::detail
