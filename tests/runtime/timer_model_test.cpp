// Random timers, cancellations and refreshes under virtual time, against a sorted map.
#include <map>
#include <random>

#include "runtime/harness.hpp"
#include "support/settings.hpp"

namespace rondo::testing {
namespace {

class TimerModel {
 public:
  explicit TimerModel(int seed) : random_(seed) {}

  void change_something(int changes) {
    for (; changes > 0 && changes_left_ > 0; --changes, --changes_left_) {
      const std::uint64_t choice = entries_.empty() ? 0 : random_() % 5;
      if (choice < 3) {
        start();
      } else {
        const std::size_t id = entries_.size() - 1 - (random_() % std::min<std::size_t>(entries_.size(), 30));
        choice == 3 ? cancel(id) : refresh(id);
      }
    }
  }

  [[nodiscard]] std::size_t waiting() const { return waiting_.size(); }

 private:
  using Place = std::pair<time_point, int>;  // the deadline, then the order of arrival

  struct Entry {
    Timer timer;
    std::chrono::nanoseconds delay;
    int repeats_left;
    Place place{};
    bool cancelled = false;
  };

  // From 1 ms to two years, with many ties and near ties.
  std::chrono::nanoseconds random_delay() {
    switch (random_() % 4) {
      case 0: return std::chrono::milliseconds(1 + (random_() % 4));
      case 1: return 1ms + std::chrono::nanoseconds(random_() % 200'000);
      case 2:
        if (!waiting_.empty()) return std::max<std::chrono::nanoseconds>(waiting_.rbegin()->first.first - now(), 1ms);
        [[fallthrough]];
      default: {
        const std::uint64_t limit = std::uint64_t{1} << (20 + (random_() % 37));
        return 1ms + std::chrono::nanoseconds(random_() % limit);
      }
    }
  }

  void enter(std::size_t id) {
    waiting_.erase(entries_[id].place);
    entries_[id].place = {now() + entries_[id].delay, ++arrivals_};
    waiting_.emplace(entries_[id].place, id);
  }

  void start() {
    const std::size_t id = entries_.size();
    const auto delay = random_delay();
    const int repeats = random_() % 8 == 0 ? 3 : 0;
    const auto callback = [this, id] { fire(id); };
    entries_.push_back({repeats > 0 ? set_interval(callback, delay) : set_timeout(callback, delay), delay, repeats});
    enter(id);
  }

  void cancel(std::size_t id) {
    entries_[id].timer.cancel();
    entries_[id].cancelled = true;
    waiting_.erase(entries_[id].place);
  }

  void refresh(std::size_t id) {
    entries_[id].timer.refresh();
    if (!entries_[id].cancelled) enter(id);
  }

  void fire(std::size_t id) {
    if (waiting_.empty() || waiting_.begin()->second != id || waiting_.begin()->first.first != now()) {
      throw std::logic_error("timer " + std::to_string(id) + " fired out of order or off its deadline");
    }
    waiting_.erase(waiting_.begin());
    change_something(static_cast<int>(random_() % 6));
    Entry& entry = entries_[id];
    if (entry.cancelled || entry.repeats_left == 0) return;
    if (--entry.repeats_left == 0) return cancel(id);
    if (!waiting_.contains(entry.place)) enter(id);
  }

  std::mt19937_64 random_;
  std::vector<Entry> entries_;
  std::map<Place, std::size_t> waiting_;
  int arrivals_ = 0;
  int changes_left_ = 500;
};

}  // namespace

TEST(Timers, FireExactlyAsASortedModelSays) {
  for (int seed = 0; seed < stress_size(20); ++seed) {
    TimerModel model(seed);
    ASSERT_EQ(run([&] { model.change_something(40); }, virtual_time()), 0) << "seed " << seed;
    ASSERT_EQ(model.waiting(), 0U) << "seed " << seed;
  }
}

}  // namespace rondo::testing
