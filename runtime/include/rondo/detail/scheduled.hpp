// What a timer and an immediate are inside: one block that holds the links, the bookkeeping and the callback.
#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <rondo/detail/list.hpp>
#include <rondo/detail/local_context.hpp>
#include <rondo/detail/loop_core.hpp>
#include <rondo/detail/ref.hpp>
#include <utility>

namespace rondo::detail {

// The loop holds a reference from scheduling until the callback has run or is cancelled.
struct Scheduled : Counted, Link<Scheduled> {
  enum class Stage : std::uint8_t {
    idle,  // new, running, or a timeout that has fired and that refresh() can start again
    waiting,
    cancelled,  // for good: the callback is destroyed, or will be when it returns
  };

  explicit Scheduled(Site where) noexcept : site(where) {}

  virtual void call() = 0;
  virtual void destroy_callback() noexcept = 0;

  LoopId owner = current_loop_id;
  Site site;
  Stage stage = Stage::idle;
  bool has_ref = true;
  bool has_callback = true;
  bool in_callback = false;
  bool repeats = false;
};

struct TimerNode : Scheduled {
  using Scheduled::Scheduled;

  // Nanoseconds: on the loop's clock, and from one start to its deadline.
  std::int64_t deadline = 0;
  std::int64_t delay = 0;
};

// F takes the node.
template <class Node, class F>
class WithCallback final : public Node {
 public:
  WithCallback(F&& callback, Site where) : Node(where), callback_(std::move(callback)) {}
  ~WithCallback() override { WithCallback::destroy_callback(); }

  void call() override { callback_(*this); }
  void destroy_callback() noexcept override {
    if (std::exchange(this->has_callback, false)) std::destroy_at(std::addressof(callback_));
  }

 private:
  union {
    F callback_;
  };
};

template <class Node, class F>
Ref<Node> make_scheduled(F callback, Site site) {
  return store_with_context(std::move(callback), [site]<class Stored>(Stored&& stored) -> Ref<Node> {
    return make_ref<WithCallback<Node, Stored>>(std::forward<Stored>(stored), site);
  });
}

void start_immediate(Scheduled& immediate) noexcept;
void start_timer(TimerNode& timer, std::chrono::nanoseconds delay, bool repeats);

// So that no sum overflows.
inline constexpr std::chrono::nanoseconds longest_delay = std::chrono::years(100);

// Any duration as a timer's delay: rounded up, and at least 1 ms.
template <class Rep, class Period>
constexpr std::chrono::nanoseconds to_delay(std::chrono::duration<Rep, Period> duration) noexcept {
  constexpr std::chrono::nanoseconds shortest = std::chrono::milliseconds(1);
  const double nanoseconds = std::chrono::duration<double, std::nano>(duration).count();
  if (nanoseconds >= static_cast<double>(longest_delay.count())) return longest_delay;
  if (nanoseconds > static_cast<double>(shortest.count())) return std::chrono::ceil<std::chrono::nanoseconds>(duration);
  return shortest;  // not a number, too
}

}  // namespace rondo::detail
