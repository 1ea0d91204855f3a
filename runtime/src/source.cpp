#include <algorithm>
#include <rondo/detail/source.hpp>
#include <thread>

#include "loop.hpp"

namespace rondo::detail {

// Doorbells may hold it for longer than the source, or its loop, lives.
class Source::Waker final : public Notice {
 public:
  explicit Waker(Source& waiting) : Notice(current_loop->link), source(&waiting) {}

  void on_notice() override {
    if (source != nullptr) source->activate();
  }

  Source* source;  // only the loop's thread touches it
};

Source::Source(Nature nature) noexcept : Resource(nature) {}

Source::~Source() = default;

void Source::on_finish() noexcept {
  Link<Source>::unlink();
  if (waker_) waker_->source = nullptr;
  waker_.reset();
}

void Source::let_work_gather(std::size_t just_delivered) noexcept { Loop::current().last_batch = just_delivered; }

bool Source::loop_has_other_work() noexcept {
  const Loop& loop = Loop::current();
  return loop.immediates.holds_loop() || loop.timers.holds_loop() || loop.holding_work + loop.holding_waits > 1;
}

Source::Waits Source::other_waits(const Resource* ignored, std::size_t most) const noexcept {
  Loop& loop = Loop::current();
  Waits waits{.count = loop.timers.holding() + loop.immediates.holding()};
  loop.resources.visit_while([&](Resource& resource) {
    if (!resource.holds_loop() || &resource == this || &resource == ignored) return true;
    waits.count += std::max<std::size_t>(1, resource.backlog());
    waits.for_a_loop |= resource.waits_for_a_loop();
    return waits.count < most;
  });
  return waits;
}

void Source::join_active() noexcept {
  if (!is_open()) return;
  quiet_polls_ = 0;
  Loop::current().sources.add(*this);
}

bool Source::park() noexcept {
  try {
    if (!waker_) waker_ = make_ref<Waker>(*this);
  } catch (const std::bad_alloc&) {
    std::this_thread::yield();  // the loop polls it instead of sleeping
    return false;
  }
  arm(*waker_);
  if (is_ready()) return false;
  Link<Source>::unlink();
  return true;
}

bool SourceSet::deliver(LoopCore& loop) noexcept {
  // Looking at a quiet source is far cheaper than a notice, but not when there are many of them.
  constexpr std::uint32_t quiet_polls_to_park = 256;
  constexpr std::uint32_t most_quiet_sources = 64;

  List<Source> unvisited;
  unvisited.splice(active_);
  std::uint32_t quiet_sources = 0;
  bool delivered = false;
  while (!unvisited.empty()) {
    Source& source = unvisited.pop_front();
    active_.push_back(source);
    if (source.is_ready()) {
      Ref<Source> keep(source);
      delivered = true;
      source.quiet_polls_ = 0;
      loop.slice.restart();
      source.deliver(loop);
      keep.reset();
      // What it settled outside a callback runs only now, since that may send the source to another thread.
      if (loop.has_queued_work()) loop.drain();
    } else if (++source.quiet_polls_ >= quiet_polls_to_park || ++quiet_sources > most_quiet_sources) {
      source.park();
    }
  }
  return delivered;
}

bool SourceSet::any_ready() noexcept {
  for (Source& source : active_) {
    if (source.is_ready()) return true;
  }
  return false;
}

bool SourceSet::any_owes_callback() noexcept {
  for (Source& source : active_) {
    if (source.owes_callback()) return true;
  }
  return false;
}

bool SourceSet::park_all() noexcept {
  while (!active_.empty()) {
    if (!active_.front().park()) return false;
  }
  return true;
}

}  // namespace rondo::detail
