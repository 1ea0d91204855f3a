#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>

#include "support/network.hpp"
#include "support/process_use.hpp"

namespace rondo::testing {
namespace {

using detail::Descriptor;

// Both ends block.
std::pair<Descriptor, Descriptor> raw_pair() {
  std::array<int, 2> ends{};
  EXPECT_EQ(socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()), 0);
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

void put_byte(const Descriptor& fd) { EXPECT_EQ(::write(fd.get(), "x", 1), 1); }

TEST(Readiness, BothDirectionsWaitAtOnceAndTheFlagsStay) {
  const auto main = []() -> Promise<void> {
    const auto [near, far] = raw_pair();
    std::string bytes(65536, 'x');
    while (send(near.get(), bytes.data(), bytes.size(), MSG_DONTWAIT) > 0) {
    }
    Log log;
    const auto reading = wait_readable(near.get()).then([&] { log.emplace_back("readable"); });
    const auto writing = wait_writable(near.get()).then([&] { log.emplace_back("writable"); });
    co_await sleep_for(1s);
    EXPECT_EQ(log, Log{});
    EXPECT_EQ(fcntl(near.get(), F_GETFL) & O_NONBLOCK, 0);
    put_byte(far);
    co_await reading;
    co_await wait_readable(near.get());  // the byte is still there
    co_await sleep_for(1s);
    EXPECT_EQ(log, Log{"readable"});
    while (recv(far.get(), bytes.data(), bytes.size(), MSG_DONTWAIT) > 0) {
    }
    co_await writing;
  };
  block_on(main, virtual_time());
}

TEST(Readiness, NumberCanBeClosedAndReusedBetweenWaits) {
  block_on([]() -> Promise<void> {
    co_await sleep_for(1ms);  // the loop opens a descriptor for its first timer
    auto [near, far] = raw_pair();
    const Descriptor keeps_the_first_readable(dup(near.get()));
    const std::size_t before = descriptors_in_use();
    for (int round = 0; round < 3; ++round) {
      bool was_written = false;
      set_timeout([&] { put_byte(far), was_written = true; }, 2ms);
      co_await wait_readable(near.get());
      EXPECT_TRUE(was_written);
      auto [new_near, new_far] = raw_pair();
      dup2(new_near.get(), near.get());
      far = std::move(new_far);
    }
    co_await yield();
    EXPECT_EQ(descriptors_in_use(), before);
  });
}

TEST(Readiness, DescriptorThatIsNotOpenIsAnError) {
  block_on([]() -> Promise<void> {
    auto [near, far] = raw_pair();
    const int number = near.get();
    const Promise<void> left_waiting = wait_readable(number);
    left_waiting.mark_handled();
    near = {};
    co_await yield();
    for (const int fd : {number, -1}) {
      const auto outcome = co_await wait_writable(fd).settled();
      EXPECT_EQ(code_of(outcome), std::errc::bad_file_descriptor);
      EXPECT_PRED2(mentions, describe(outcome.error()), "descriptor " + std::to_string(fd) + " is not open");
    }
    EXPECT_PRED2(mentions, describe((co_await left_waiting.settled()).error()), "closed during a wait");
  });
}

TEST(Readiness, EndAndFilesAreReadyAndACancelledWaitLetsTheLoopEnd) {
  const auto quiet = raw_pair();
  block_on([&]() -> Promise<void> {
    auto [near, far] = raw_pair();
    std::vector<Promise<void>> waits;
    while (waits.size() < 1000) waits.push_back(wait_readable(near.get()));
    far = {};
    co_await all(std::move(waits));
    const Descriptor file(open("/proc/self/exe", O_RDONLY));
    co_await wait_readable(file.get());

    std::stop_source stop;
    const Promise<void> waiting = wait_readable(quiet.first.get(), stop.get_token());
    stop.request_stop();
    EXPECT_EQ(code_of(co_await waiting.settled()), errc::cancelled);
  });
}

}  // namespace
}  // namespace rondo::testing
