// Sleep, wake and the close gate: the shipped Mailbox, Gate, Notice and LoopLink.
#include <array>
#include <memory>
#include <rondo/detail/loop_link.hpp>

#include "expectations.hpp"
#include "mail_lane.hpp"
#include "parts.hpp"

namespace rondo::model {
namespace {

bool has_memory = true;

// The checker's threads share their thread_local storage, so the owner keeps their lanes.
struct LinkWithLanes : detail::LoopLink {
  std::array<detail::Ref<detail::MailLane>, 2> lanes{detail::make_ref<detail::MailLane>(),
                                                     detail::make_ref<detail::MailLane>()};
};

// Mirrors what runtime/src/poll_phase.cpp and shutdown.cpp do with a mailbox.
class Owner final : detail::Alarm {
 public:
  void deliver() {
    std::array<detail::Task, 2> batch;
    for (detail::Task& task : std::span(batch).first(link->take(batch))) task();
    while (const detail::Ref<detail::Notice> notice = link->next_notice()) notice->on_notice();
  }

  void run_until(auto is_done) {
    while (!is_done()) {
      if (link->try_sleep(*this)) {
        handle_.wait();
        link->end_sleep();
      }
      if (link->has_mail()) deliver();
    }
  }

  void shut_down() {
    link->discard();
    is_gone_ = true;
    for (PlainData& memory : handle_memory_) memory.use();
  }

  const std::shared_ptr<detail::LoopLink> link = std::make_shared<LinkWithLanes>();

 private:
  void ring() noexcept override {
    handle_.send();
    require(!is_gone_, "a sender used the wake-up handle after the close");
    handle_memory_[this_thread()].use();
  }

  AsyncHandle handle_;
  std::array<PlainData, most_threads> handle_memory_;  // senders may share the handle, but not with its destruction
  bool is_gone_ = false;
};

struct TaskSender {
  void post(Owner& owner, int count) {
    for (int number = 0; number < count; ++number) {
      detail::Task task = [this, number, alive = alive] { require(ran++ == number, "a task ran out of order"); };
      accepted += owner.link->post(std::move(task)) ? 1 : 0;
    }
  }

  int accepted = 0;
  int ran = 0;
  const std::shared_ptr<int> alive = std::make_shared<int>();  // shared with each task
};

// One thread posts two tasks and another one, to an owner that runs `serve` and ends.
Scenario posting(void (*serve)(Owner&, const TaskSender&, const TaskSender&), bool may_discard = false) {
  return [=] {
    Owner owner;
    TaskSender first;
    TaskSender second;
    const auto own = [&] {
      serve(owner, first, second);
      owner.shut_down();
    };
    run_threads({own, [&] { first.post(owner, 2); }, [&] { second.post(owner, 1); }});
    for (const TaskSender* sender : {&first, &second}) {
      require(may_discard || sender->ran == sender->accepted, "an accepted task never ran");
      require(sender->alive.use_count() == 1, "a task was not destroyed");
    }
  };
}

const Scenario sleeping_between_tasks = posting([](Owner& owner, const TaskSender& first, const TaskSender& second) {
  owner.run_until([&] { return first.ran + second.ran == 3; });
});

const Scenario running_dry = posting([](Owner& owner, const TaskSender& first, const TaskSender& second) {
  owner.run_until([&] { return first.ran + second.ran != 0; });
  while (!owner.link->try_close()) owner.deliver();
});

const Scenario ending_after_mail = posting([](Owner& owner, const TaskSender&, const TaskSender&) {
  owner.link->close();
  while (owner.link->has_mail()) owner.deliver();
});

const Scenario ending_on_the_first_task =
    posting([](Owner& owner, const TaskSender& first,
               const TaskSender& second) { owner.run_until([&] { return first.ran + second.ran != 0; }); },
            true);

// Only the notice orders the work before the look at it.
struct WorkNotice final : detail::Notice {
  using Notice::Notice;
  void announce() noexcept {
    work.fetch_add(1, std::memory_order_relaxed);
    wake();
  }
  void on_notice() override { seen = work.load(std::memory_order_relaxed); }

  Atomic<int> work{0};
  int seen = 0;
};

void sleeping_between_notices() {
  Owner owner;
  const auto shared = detail::make_ref<WorkNotice>(owner.link);
  const auto single = detail::make_ref<WorkNotice>(owner.link);
  const auto own = [&] { owner.run_until([&] { return shared->seen == 2 && single->seen == 1; }); };
  const auto announce_both = [&] {
    single->announce();
    shared->announce();
  };
  run_threads({own, announce_both, [&] { shared->announce(); }});
  owner.shut_down();
}

// The queue has no memory, so each task takes a spare place, which may be one that the owner has just emptied.
void sleeping_between_offers() {
  Owner owner;
  std::array<PlainData, 3> payloads;
  std::array<int, 3> runs{};
  const auto offer = [&](std::size_t index) {
    payloads.at(index).use();
    const auto task = [&, index] {
      payloads.at(index).use();
      ++runs.at(index);
    };
    require(owner.link->offer(task) == detail::Mailbox::Offer::accepted, "a task was refused");
  };
  const auto offer_two = [&] {
    offer(0);
    offer(1);
  };
  run_threads({[&] { owner.run_until([&] { return runs == std::array{1, 1, 1}; }); }, offer_two, [&] { offer(2); }});
  owner.shut_down();
}

void terminating() {
  Owner owner;
  TaskSender sender;
  const auto own = [&] {
    owner.run_until([&] { return owner.link->ending.load(std::memory_order_relaxed); });
    require(owner.link->imposed_code.load() == 7, "the exit code was lost");
    owner.shut_down();
  };
  run_threads({own, [&] { sender.post(owner, 1); }, [&] { owner.link->terminate(7); }});
}

TEST(SleepAndWake, EveryTaskRunsInItsSendersOrder) { expect_correct({.preemptions = 2}, sleeping_between_tasks); }
TEST(SleepAndWake, MergedNoticesMissNoWork) { expect_correct({.preemptions = 2}, sleeping_between_notices); }
TEST(SleepAndWake, TerminateEndsASleep) { expect_correct({.preemptions = 2}, terminating); }

TEST(SleepAndWake, EveryTaskInASparePlaceRunsOnce) {
  has_memory = false;
  expect_correct({.preemptions = 2}, sleeping_between_offers);
  expect_failure(data_race, without(Kind::memory_orders, "spare_places.hpp", "put"), sleeping_between_offers);
  has_memory = true;
}

TEST(SleepAndWake, FailsWithoutTheOrderOfEachStep) {
  expect_failure(lost_wake_up, without(Kind::memory_orders, "gate.hpp", "notify"), sleeping_between_notices);
  for (const char* step : {"wake", "next_notice"}) {
    SCOPED_TRACE(step);
    expect_failure(lost_wake_up, without(Kind::memory_orders, "mailbox.cpp", step), sleeping_between_notices);
  }
}

TEST(SleepAndWake, FailsWithoutTheOrderOfListingALane) {
  for (const char* step : {"enqueue", "take_from"}) {
    SCOPED_TRACE(step);
    expect_failure(lost_wake_up, without(Kind::memory_orders, "mailbox.cpp", step), sleeping_between_tasks);
  }
}

TEST(CloseGate, ALoopThatRunsDryHasRunAllItAccepted) { expect_correct({.preemptions = 2}, running_dry); }
TEST(CloseGate, WhatWasAcceptedBeforeACloseCanBeTaken) { expect_correct({.preemptions = 2}, ending_after_mail); }
TEST(CloseGate, NoSenderOutlastsAForcedEnd) { expect_correct({.preemptions = 2}, ending_on_the_first_task); }

TEST(CloseGate, FailsWithoutTheOrderOfEachStep) {
  for (const char* step : {"leave", "close"}) {
    SCOPED_TRACE(step);
    expect_failure(data_race, without(Kind::memory_orders, "gate.hpp", step), ending_on_the_first_task);
  }
}

}  // namespace
}  // namespace rondo::model

// Thread 0 is the owner.
rondo::detail::MailLane& rondo::detail::lane_of_this_thread(Mailbox& mailbox) {
  if (!model::has_memory) throw std::bad_alloc();
  return *static_cast<model::LinkWithLanes&>(mailbox).lanes.at(model::this_thread() - 1);
}
