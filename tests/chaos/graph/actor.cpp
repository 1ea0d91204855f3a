#include "actor.hpp"

#include <list>

namespace rondo::chaos {
namespace {

Message echo(Message message) {
  message.receipt->delivered.add();
  return message;
}

Promise<Message> echo_later(Message message) {
  message.receipt->delivered.add();
  co_await yield();
  co_return std::move(message);
}

Message throw_instead(Message message) {
  message.receipt->delivered.add();
  throw Planned();
}

Promise<void> be_guest(Script script, Message luggage) {
  Actor& actor = Actor::create(std::move(script), Actor::Kind::guest);
  if (luggage.cargo) actor.unpack(std::move(luggage.cargo));
  return actor.play();
}

}  // namespace

void check_exit(Ledger& ledger, const LoopRecord& record, int code) {
  if (code != 0) ledger.coverage.forced_ends.add();
  const bool fits = record.threw    ? code == 1
                    : record.exited ? code == planned_exit_code
                                    : code == 1 || (code == 0 && record.finished);
  ledger.require(fits, "a loop ended with code " + std::to_string(code) + ", which its actor did not cause");
}

Actor& Actor::create(Script script, Kind kind) {
  return loop_local<std::list<Actor>>().emplace_back(std::move(script), kind);
}

Actor::Actor(Script script, Kind kind)
    : ledger(*script.ledger), script_(std::move(script)), kind_(kind), random_(script_.seed) {}

Promise<void> Actor::play() {
  for (std::size_t left = 10 + pick(60); left != 0; --left) {
    step();
    const std::size_t pause = pick(64);
    if (pause == 0) co_await sleep_for(std::chrono::milliseconds(1));
    if (pause > 40) co_await yield();
  }
  winding_down_ = true;
  script_.shared = {};
  for (const auto& endpoint : std::vector(endpoints_)) endpoint->wind_down();
  if (kind_ == Kind::guest) hang_up();
  while (!promises_.empty()) {
    Promise<void> newest = std::move(promises_.back());
    promises_.pop_back();
    co_await newest;
  }
  script_.record->finished = true;
}

void Actor::step() {
  const std::size_t roll = pick(200);
  if (roll < 20) return open_channel();
  if (roll < 30) return start_child();
  if (roll < 38) return void(ledger.stops[pick(ledger.stops.size())].request_stop());
  if (roll < 58) {
    if (Entry* entry = ledger.new_call()) await(call_elsewhere(*entry));
  } else if (roll < 61) {
    if (LoopRecord* record = ledger.new_actor()) await(send_guest(*record));
  } else if (roll == 61) {
    if (kind_ == Kind::owns_loop) end_own_loop();
  } else if (roll == 62) {
    // Ends the loop of one of the pool's workers, or now and then the whole pool.
    if (pick(4) != 0) return script_.pool.run([] { exit_loop(planned_exit_code); }).mark_handled();
    // No job waits for the main loop, so it alone may wait for them all.
    if (kind_ == Kind::owns_loop && script_.to_parent == nullptr) await(script_.pool.close());
  } else if (roll < 85) {
    if (shared_stream_ != nullptr) transmit_shared(*this, script_.shared, *shared_stream_);
  } else {
    std::erase_if(endpoints_, [](const auto& endpoint) { return !endpoint->is_held(); });
    if (!endpoints_.empty()) use_port(*std::shared_ptr(endpoints_[pick(endpoints_.size())]));
  }
}

void Actor::use_port(Endpoint& endpoint) {
  const std::size_t roll = pick(50);
  if (roll < 25) {
    for (std::size_t left = 1 + pick(6); left != 0; --left) endpoint.transmit();
  } else if (roll < 39) {
    endpoint.transmit(pack_any(&endpoint));
  } else if (roll < 46) {
    endpoint.start_reading();
  } else if (roll == 46) {
    endpoint.close(pick(2) == 0 ? nullptr : std::make_exception_ptr(Planned()));
  } else if (roll == 47) {
    if (endpoint.is_free()) endpoint.drop();
  } else if (const MessageWorker* child = endpoint.worker()) {
    await(child->terminate().then([] {}));
  }
}

std::stop_token Actor::pick_token() {
  return pick(3) == 0 ? ledger.stops[pick(ledger.stops.size())].get_token() : std::stop_token();
}

std::shared_ptr<Endpoint> Actor::pick_receiving() {
  const auto picked = endpoints_.empty() ? nullptr : endpoints_[pick(endpoints_.size())];
  return picked && picked->is_receiving() ? picked : nullptr;
}

Endpoint& Actor::add(Endpoint::Held held, Stream& outgoing) {
  const auto endpoint = std::make_shared<Endpoint>(*this, std::move(held), outgoing);
  endpoints_.push_back(endpoint);
  if (winding_down_) endpoint->wind_down();
  if (hung_up_) endpoint->close();
  return *endpoint;
}

void Actor::hang_up() {
  hung_up_ = true;
  for (const auto& endpoint : endpoints_) endpoint->close();
}

void Actor::unpack(std::unique_ptr<Cargo> cargo) {
  ledger.coverage.ports_moved.add();
  add(std::move(cargo->port), *cargo->outgoing);
}

std::unique_ptr<Cargo> Actor::pack_any(const Endpoint* carrier) {
  for (const auto& endpoint : endpoints_) {
    if ((carrier != nullptr ? carrier->may_carry(*endpoint) : endpoint->is_free()) && pick(2) == 0) {
      return endpoint->pack();
    }
  }
  return nullptr;
}

Script Actor::script_for(LoopRecord* record) {
  Script script{&ledger, record, random_(), script_.pool, script_.loops, script_.shared};
  script.loops.push_back(this_loop());
  return script;
}

void Actor::open_channel() {
  Stream* stream = ledger.new_channel();
  if (stream == nullptr) return;
  auto [left, right] = make_channel<Message>({.capacity = 1 + pick(3)});
  add(std::move(left), *stream);
  add(std::move(right), ledger.reverse_of(*stream));
}

void Actor::start_child() {
  LoopRecord* record = ledger.new_actor();
  Stream* upward = record != nullptr ? ledger.new_channel() : nullptr;
  if (upward == nullptr) return;
  ledger.coverage.workers.add();

  const auto entry = [](MessagePort& parent, Script script) {
    Stream& outgoing = *script.to_parent;
    Actor& actor = create(std::move(script), Kind::owns_loop);
    actor.add(&parent, outgoing);
    return actor.play();
  };
  WorkerOptions options{.capacity = 1 + pick(3)};
  if (pick(2) == 0) options.loop.spin_interval = {};
  Script script = script_for(record);
  script.to_parent = upward;
  MessageWorker child = start_worker<Message, Message>(options, entry, std::move(script));
  child.on_error([this](const std::exception_ptr& failure) { expect_failure(ledger, failure, {}); });
  await(watch_child(child.exited(), *record));
  script_.loops.push_back(child.handle());
  add(std::move(child), ledger.reverse_of(*upward));
}

Promise<void> Actor::watch_child(Promise<int> exit, const LoopRecord& record) {
  const int code = co_await exit;
  check_exit(ledger, record, code);
}

auto Actor::somewhere(auto issue) {
  if (script_.loops.empty() || pick(2) == 0) {
    const JobOptions route{.priority = static_cast<Priority>(pick(3)),
                           .key = pick(3) == 0 ? std::optional(pick(4)) : std::nullopt};
    return issue([&](const std::stop_token& token, auto... call) {
      return script_.pool.run({route.priority, route.key, token}, std::move(call)...);
    });
  }
  return issue([this](auto... call) { return script_.loops[pick(script_.loops.size())].call(std::move(call)...); });
}

Promise<void> Actor::call_elsewhere(Entry& entry) {
  const std::stop_token token = pick_token();
  Promise<Message> calling = somewhere([&](auto call) {
    Message message{Receipt(&entry), nullptr};
    if (pick(2) == 0) return call(token, &echo_later, std::move(message));
    return call(token, pick(4) == 0 ? &throw_instead : &echo, std::move(message));
  });
  const Result<Message> result = co_await std::move(calling).settled();

  std::optional<errc> code;
  if (result) {
    ledger.require(result->receipt.get() == &entry, "a call got another call's result");
  } else {
    code =
        expect_failure(ledger, result.error(), {errc::cancelled, errc::closed, errc::queue_full, errc::worker_exited});
  }
  if (code == errc::cancelled || code == errc::queue_full) entry.answer = Entry::Answer::refused;
  ledger.require(code != errc::cancelled || token.stop_requested(), "a call was cancelled without a stop");
  ledger.require(code || entry.delivered.get() == 1, "a call had an outcome without running");
  if (!code) ledger.coverage.calls_run.add();
}

Promise<void> Actor::send_guest(LoopRecord& record) {
  Promise<void> visit = somewhere([&](auto call) {
    return call(std::stop_token(), &be_guest, script_for(&record), Message{nullptr, pack_any(nullptr)});
  });
  const Result<void> result = co_await visit.settled();
  if (!result) expect_failure(ledger, result.error(), {errc::closed, errc::queue_full, errc::worker_exited});
  ledger.require(!result || record.finished, "a job was reported done before it was");
}

void Actor::end_own_loop() {
  set_immediate([record = script_.record, throws = pick(2) == 0] {
    (throws ? record->threw : record->exited) = true;
    if (throws) throw Planned();
    exit_loop(planned_exit_code);
  });
}

}  // namespace rondo::chaos
