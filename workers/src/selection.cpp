#include <algorithm>
#include <memory>
#include <rondo/detail/selection.hpp>

namespace rondo::detail {

struct Selection::ArmWaiter final : PortWaiter {
  ArmWaiter(Selection& owner, Arm& own_arm) noexcept : selection(owner), arm(own_arm) { arm.waiter = this; }
  ~ArmWaiter() override { arm.waiter = nullptr; }

  void serve() override {
    arm.waiter = nullptr;
    selection->leave_queues();
    selection->finish(*selection->choose(&arm));
    selection->review_ports(&arm);  // last, since that may close a port that nobody else holds
  }
  void reject(std::exception_ptr failure) override { selection->reject(std::move(failure)); }

  Ref<Selection> selection;
  Arm& arm;
};

void Selection::begin(std::span<Arm> arms, const std::stop_token& token, Site site) {
  arms_ = arms;
  if (std::ranges::none_of(arms, [](const Arm& arm) { return static_cast<bool>(arm.port); })) {
    throw Error(std::errc::invalid_argument, "select: all its ports are empty, so it could never finish");
  }
  for (const Arm& arm : arms) {
    if (arm.port) arm.port->start_receiving(site);
  }
  if (token.stop_requested()) return reject(cancellation_of("select"));
  if (Arm* ready = choose(nullptr); ready != nullptr && current_loop->slice.allows_step()) return finish(*ready);
  try {
    for (Arm& arm : arms) {
      if (!arm.port) continue;
      arm.port->receivers_.push_back(std::make_unique<ArmWaiter>(*this, arm));
      arm.port->review(site);
    }
    watcher_.watch(token, [this] {
      const Ref<Selection> keep(*this);
      stop_waiting();
      reject(cancellation_of("select"));
    });
  } catch (...) {
    stop_waiting();
    throw;
  }
}

Selection::Arm* Selection::choose(const Arm* served) noexcept {
  Arm* chosen = nullptr;
  for (Arm& arm : arms_) {
    PortCore* port = arm.port.get();
    if (port == nullptr || (chosen != nullptr && chosen->port->last_selected_ <= port->last_selected_)) continue;
    if (&arm == served || (port->receivers_.empty() && (port->has_message() || port->is_exhausted()))) chosen = &arm;
  }
  return chosen;
}

void Selection::finish(Arm& chosen) noexcept {
  static constinit thread_local std::uint64_t selections = 0;
  chosen.port->last_selected_ = ++selections;
  try {
    take(&chosen - arms_.data());
  } catch (...) {
    reject(std::current_exception());
  }
}

void Selection::leave_queues() noexcept {
  watcher_.reset();
  for (const Arm& arm : arms_) delete arm.waiter;
}

void Selection::review_ports(const Arm* served) noexcept {
  for (const Arm& arm : arms_) {
    if (arm.port && &arm != served) arm.port->review();
  }
}

void Selection::stop_waiting() noexcept {
  leave_queues();
  review_ports(nullptr);
}

}  // namespace rondo::detail
