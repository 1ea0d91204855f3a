#include <pthread.h>

#include <map>
#include <mutex>
#include <rondo/detail/broadcast_core.hpp>
#include <rondo/detail/no_destructor.hpp>
#include <unordered_map>

namespace rondo::detail {

// The open channels of one name. The registry's mutex guards `members` and changes of `version`.
struct BroadcastGroup {
  explicit BroadcastGroup(std::type_index message_type) : type(message_type) {}

  const std::type_index type;
  std::map<std::uint64_t, std::shared_ptr<BroadcastInbox>> members;  // by the version at which each joined
  Atomic<std::uint64_t> version{0};
};

namespace {

struct BroadcastRegistry {
  std::mutex mutex;
  std::unordered_map<std::string, std::shared_ptr<BroadcastGroup>> groups;
};

BroadcastRegistry& broadcast_registry() {
  static NoDestructor<BroadcastRegistry> instance;
  return instance.value;
}

// A child finds the registry whole.
[[gnu::constructor]] void guard_broadcast_registry_across_forks() {
  constexpr auto unlock = [] { broadcast_registry().mutex.unlock(); };
  pthread_atfork([] { broadcast_registry().mutex.lock(); }, unlock, unlock);
}

}  // namespace

bool BroadcastInbox::admit() noexcept {
  std::uint64_t seen = state_.load();
  while ((seen & sealed) == 0) {
    // Not a difference: `read_` may have passed a stale `seen`.
    const bool is_full = seen / one_message >= capacity_ && (seen / one_message) - capacity_ >= read_.load();
    if (!state_.compare_exchange_weak(seen, is_full ? seen | sealed | overflowed : seen + one_message)) continue;
    if (!is_full) return true;
    announce_seal();
    break;
  }
  return false;
}

void BroadcastInbox::send(Task delivery) {
  if (!admit()) return;
  try {
    loop.post(std::move(delivery));
  } catch (...) {
    if ((state_.fetch_sub(one_message) & sealed) != 0) announce_seal();
    throw;
  }
}

void BroadcastInbox::announce_seal() noexcept {
  post_surely(loop, [self = shared_from_this()] {
    if (self->core != nullptr) self->core->end_stream_if_due();
  });
}

BroadcastCore::BroadcastCore(std::string channel_name, std::type_index type, std::size_t capacity,
                             Handle<PortCore> feeder, Site site)
    : Resource(Nature::wait),
      name(std::move(channel_name)),
      inbox(std::make_shared<BroadcastInbox>(*this, capacity)),
      feeder_(std::move(feeder)) {
  const std::lock_guard lock(broadcast_registry().mutex);
  auto& groups = broadcast_registry().groups;
  const auto found = groups.find(name);
  group_ = found != groups.end() ? found->second : std::make_shared<BroadcastGroup>(type);
  if (group_->type != type) {
    throw Error(std::errc::invalid_argument, "BroadcastChannel '" + name +
                                                 "' is already open with another message type; give each type its "
                                                 "own name, or use a std::variant");
  }
  member_id_ = group_->version.fetch_add(1);
  group_->members.emplace(member_id_, inbox);
  if (found == groups.end()) groups.emplace(name, group_);  // last, so that a throw leaves no empty group
  set_busy(false);                                          // the private port holds the loop while it is read
  open(site);
}

const std::vector<std::shared_ptr<BroadcastInbox>>& BroadcastCore::others() {
  if (others_version_ != group_->version.load()) [[unlikely]] {
    const std::lock_guard lock(broadcast_registry().mutex);
    others_.clear();
    for (const auto& [id, member] : group_->members) {
      if (id != member_id_) others_.push_back(member);
    }
    others_version_ = group_->version.load();
  }
  return others_;
}

void BroadcastCore::leave_group() noexcept {
  if (is_closed()) return;
  inbox->state_.fetch_or(BroadcastInbox::sealed);
  others_.clear();
  const std::shared_ptr<BroadcastGroup> group = std::move(group_);
  const std::lock_guard lock(broadcast_registry().mutex);
  group->members.erase(member_id_);
  group->version.fetch_add(1);
  if (group->members.empty()) broadcast_registry().groups.erase(name);
}

void BroadcastCore::close() noexcept {
  leave_group();
  end_stream_if_due();
}

void BroadcastCore::on_last_handle() noexcept {
  if (!has_listener) close();
}

void BroadcastCore::count_arrival() noexcept {
  ++arrived_;
  end_stream_if_due();
}

void BroadcastCore::end_stream_if_due() noexcept {
  const std::uint64_t state = inbox->state_.load();
  if ((state & BroadcastInbox::sealed) == 0 || state / BroadcastInbox::one_message != arrived_) return;
  if ((state & BroadcastInbox::overflowed) != 0 && !failure_) {
    failure_ = make_failure(errc::queue_full, [this] {
      return "BroadcastChannel '" + name + "' fell " + std::to_string(inbox->capacity_) +
             " messages behind and hears no more; read faster, or raise its capacity";
    });
  }
  feeder_->close(failure_);
  if (is_closed()) finish();
}

void BroadcastCore::break_off(std::exception_ptr failure) noexcept {
  failure_ = std::move(failure);
  inbox->state_.fetch_or(BroadcastInbox::sealed);
  feeder_->close(failure_);
}

void BroadcastCore::report_failure() const {
  if (failure_ && !error_listeners.emit(failure_)) std::rethrow_exception(failure_);
}

void BroadcastCore::on_loop_end() noexcept {
  leave_group();
  error_listeners = {};
}

}  // namespace rondo::detail
