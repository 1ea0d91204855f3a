// A port's readiness, capacity and close: the shipped ChannelQueue, Doorbell, AdaptiveFence and ChannelCore.
#include <map>
#include <rondo/detail/channel.hpp>

#include "expectations.hpp"
#include "parts.hpp"

namespace rondo::model {
namespace {

using SlotMemory = std::map<const void*, PlainData>;

// So large that a segment holds two. Making and destroying one both use the slot that it lies in.
struct Message : detail::Pinned {
  Message(SlotMemory& memory, int sent_as) : slot(memory[this]), number(sent_as) { slot.use(); }
  ~Message() { slot.use(); }

  PlainData& slot;
  int number;
  std::array<std::byte, 128> payload;
};

struct Stream {
  int messages = 2;
  std::size_t capacity = 100;
  Fencing fencing = Fencing::on;
  bool sender_closes = false;
  int receiver_closes_after = -1;
};

// One direction of a channel. Mirrors PortEnd, PortCore and Source::park().
class OneWay {
 public:
  explicit OneWay(const Stream& stream) : stream_(stream), channel_(stream.capacity) {
    warm_up(stream.fencing, [this] {
      queue_.data_bell().ring();
      queue_.room_bell().ring();
    });
  }

  void send_all() {
    for (int number = 0; number < stream_.messages; ++number) {
      await(*sender_, queue_.room_bell(),
            [this] { return channel_.is_closed() || queue_.holds_fewer_than(channel_.capacity); });
      if (channel_.is_closed()) return;
      require(queue_.pushed() - received_ < channel_.capacity, "the capacity was exceeded");
      queue_.push(memory_, number);
      queue_.data_bell().ring();
    }
    if (stream_.sender_closes) close(0, queue_.data_bell());
  }

  void receive_all() {
    while (stream_.sender_closes || received_ < stream_.messages) {
      if (received_ == stream_.receiver_closes_after) return close(1, queue_.room_bell());
      await(*receiver_, queue_.data_bell(), [this] { return queue_.readable() != 0 || channel_.is_closed(); });
      if (channel_.is_closed() && queue_.readable() == 0) break;
      require(queue_.front().number == received_++, "a message came out of order");
      queue_.pop_front();
      queue_.room_bell().ring();
    }
    require(received_ == stream_.messages, lost_message);
  }

  static constexpr const char* lost_message = "the close overtook a message";

 private:
  static void await(SleepingLoop& loop, detail::Doorbell& bell, auto is_ready) {
    while (!is_ready()) {
      bell.arm(loop);
      if (is_ready()) return;
      loop.event.wait();
    }
  }

  void close(std::size_t side, detail::Doorbell& bell) {
    channel_.sides[side].closed.store(true);
    bell.ring();
  }

  Stream stream_;
  SlotMemory memory_;
  detail::ChannelCore channel_;
  detail::ChannelQueue<Message> queue_;
  detail::Ref<SleepingLoop> sender_ = detail::make_ref<SleepingLoop>();
  detail::Ref<SleepingLoop> receiver_ = detail::make_ref<SleepingLoop>();
  int received_ = 0;
};

Scenario streaming(Stream stream) {
  return [stream] {
    OneWay way(stream);
    run_threads({[&] { way.receive_all(); }, [&] { way.send_all(); }});
  };
}

// A post races with the reader's last call. The queue outlives both, so only they can have destroyed the message.
Scenario abandoning(Fencing fencing) {
  return [fencing] {
    SlotMemory memory;
    detail::ChannelQueue<Message> queue;
    warm_up(fencing, [&] { queue.data_bell().ring(); });
    const auto post_two = [&] {
      for (int number = 0; number < 2; ++number) {
        queue.push(memory, number);
        queue.data_bell().ring();
        queue.sweep_if_abandoned();
      }
    };
    run_threads({[&] { queue.abandon(); }, post_two});
    require(queue.unread() == 0, "a message outlived its reader");
  };
}

TEST(PortClose, DestroysAMessageThatRacesWithIt) {
  for (const Fencing fencing : {Fencing::on, Fencing::skipped}) expect_correct({.preemptions = 3}, abandoning(fencing));
}

const Scenario fenced = streaming({});
const Scenario skipping = streaming({.fencing = Fencing::skipped});
const Scenario switching = streaming({.messages = 3, .fencing = Fencing::about_to_stop});
const Scenario one_at_a_time = streaming({.messages = 3, .capacity = 1});
const Scenario reusing_segments = streaming({.messages = 5, .capacity = 2});
const Scenario reusing_segments_unfenced = streaming({.messages = 5, .fencing = Fencing::skipped});
const Scenario closing = streaming({.sender_closes = true});

TEST(PortReadiness, OfOneMessageUnderEverySchedule) {
  for (const Fencing fencing : {Fencing::on, Fencing::about_to_stop, Fencing::skipped}) {
    expect_correct({}, streaming({.messages = 1, .fencing = fencing}));
  }
}
TEST(PortReadiness, WhileTheSenderFences) { expect_correct({.preemptions = 3}, fenced); }
TEST(PortReadiness, WhileTheSenderSkipsFences) { expect_correct({.preemptions = 3}, skipping); }
TEST(PortReadiness, AcrossTheSwitchToSkippingAndBack) { expect_correct({.preemptions = 2}, switching); }
TEST(PortReadiness, WhileSegmentsAreReused) {
  expect_correct({.preemptions = 1}, reusing_segments);
  expect_correct({.preemptions = 1}, reusing_segments_unfenced);
}

TEST(PortCapacity, IsKeptAndRoomWakesTheSender) { expect_correct({.preemptions = 2}, one_at_a_time); }
TEST(PortCapacity, RoomWakesTheSenderWhileFencesAreSkipped) {
  expect_correct({.preemptions = 2}, streaming({.capacity = 1, .fencing = Fencing::skipped}));
}

TEST(PortClose, ComesAfterEveryMessage) { expect_correct({.preemptions = 2}, closing); }
TEST(PortClose, ComesAfterEveryMessageWhileFencesAreSkipped) {
  expect_correct({.preemptions = 2}, streaming({.fencing = Fencing::skipped, .sender_closes = true}));
}
TEST(PortClose, WakesAWaitingSender) {
  expect_correct({.preemptions = 2}, streaming({.messages = 3, .capacity = 1, .receiver_closes_after = 1}));
}

TEST(PortFences, ThePublishersIsNeededEvenOnX86) {
  for (const Hardware hardware : {Hardware::any, Hardware::x86}) {
    expect_failure(lost_wake_up, without(Kind::full_fence, "doorbell.hpp", "separate", hardware), fenced);
  }
}

TEST(PortFences, TheReadersIsNeededExceptOnX86) {
  expect_failure(lost_wake_up, without(Kind::full_fence, "doorbell.hpp", "fence_against_publisher"), fenced);
  expect_correct(without(Kind::full_fence, "doorbell.hpp", "fence_against_publisher", Hardware::x86), fenced);
}

TEST(PortFences, TheProcessFenceAndTheCompilerFenceAreNeededEvenOnX86) {
  for (const Hardware hardware : {Hardware::any, Hardware::x86}) {
    for (const Scenario& scenario : {skipping, switching}) {
      expect_failure(lost_wake_up, without(Kind::process_fence, "doorbell.hpp", "fence_against_publisher", hardware),
                     scenario);
      expect_failure(lost_wake_up, without(Kind::compiler_fence, "doorbell.hpp", "separate", hardware), scenario);
    }
  }
}

TEST(PortFences, EachReleaseAndAcquireIsNeeded) {
  for (const char* step : {"push", "readable"}) {
    SCOPED_TRACE(step);
    expect_failure(data_race, without(Kind::memory_orders, "channel_queue.hpp", step), fenced);
  }
  for (const char* step : {"hand_back", "take_spare"}) {
    SCOPED_TRACE(step);
    expect_failure(data_race, without(Kind::memory_orders, "channel_queue.hpp", step), reusing_segments_unfenced);
  }
  expect_failure(OneWay::lost_message, without(Kind::memory_orders, "channel.hpp", "is_closed"), closing);
}

}  // namespace
}  // namespace rondo::model
