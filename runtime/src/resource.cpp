#include <rondo/detail/resource.hpp>

#include "loop.hpp"

namespace rondo::detail {

void Resource::open(Site site) {
  auto& loop = static_cast<Loop&>(require_loop(kind()));
  owner_ = current_loop_id;
  site_ = site;
  retain();
  loop.resources.push_back(*this);
  update_hold();
}

void Resource::finish() noexcept {
  if (!is_open()) return;
  Link<Resource>::unlink();
  update_hold();
  on_finish();
  release();
}

void Resource::set_ref(bool has_ref) noexcept {
  has_ref_ = has_ref;
  update_hold();
}

void Resource::update_hold() noexcept {
  const bool holds = is_open() && busy_ && has_ref_;
  if (std::exchange(holds_loop_, holds) == holds) return;
  Loop& loop = Loop::current();
  Gauge<std::size_t>& count = nature_ == Nature::work ? loop.holding_work : loop.holding_waits;
  holds ? ++count : --count;
}

}  // namespace rondo::detail
