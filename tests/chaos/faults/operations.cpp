#include "operations.hpp"

#include <array>
#include <rondo/rondo.hpp>

#include "support/support.hpp"

namespace rondo::chaos {
namespace {

using namespace std::chrono_literals;
using FragilePort = Port<Fragile, Fragile>;

int value_of(const Fragile& fragile) { return fragile.value(); }
int value_if_any(const std::optional<Fragile>& fragile) { return fragile ? fragile->value() : 0; }
Fragile pass_on(Fragile fragile) { return fragile; }

Promise<Fragile> pass_on_later(Fragile fragile) {
  co_await yield();
  co_return std::move(fragile);
}

// `schedule` is given a callback that resolves the promise.
Promise<int> through_callback(auto schedule) {
  auto [promise, resolver] = make_promise<int>();
  schedule([resolver = resolver, held = Fragile(answer)] { resolver.resolve(held.value()); });
  return promise;
}

Promise<void> echo_one(FragilePort& parent) {
  std::optional<Fragile> message = co_await parent.receive();
  if (message) parent.post(std::move(*message));
}

// More than a mailbox has spare places, or the first segment of any queue.
constexpr int many = 40;

// The coroutines below catch through this, since clang at -O0 can read a freed frame if one with a try block fails to
// start.
using testing::failure_of;

// Every call is heard of, whichever of them fail.
Promise<int> many_calls(const Surroundings* around, Promise<int> (*call)(const Surroundings&)) {
  std::array<Promise<int>, many> calls;
  std::exception_ptr failure;
  for (Promise<int>& promise : calls) {
    if (auto refusal = failure_of([&] { (promise = call(*around)).mark_handled(); })) failure = std::move(refusal);
  }
  for (const Promise<int>& promise : calls) {
    if (!promise.valid()) continue;
    const Result<int> outcome = co_await promise.settled();
    if (!outcome) failure = outcome.error();
  }
  if (failure) std::rethrow_exception(failure);
  co_return answer;
}

// Things that belong to this loop die on another, and this one hears of each.
Promise<int> drop_elsewhere(LoopHandle other) {
  PromiseAndResolver<void> owed = make_promise();
  owed.promise.mark_handled();
  auto ports = make_channel<int>();
  ports.second.on_close([] {});
  auto drop = [hold = keep_alive(), resolver = std::move(owed.resolver), port = std::move(ports.second)] {};
  other.post(std::move(drop));
  const Result<void> outcome = co_await owed.promise.settled();
  const std::optional<int> end = co_await ports.first.receive();
  co_return outcome || end ? 0 : answer;
}

struct Copied : Fragile {
  using Fragile::Fragile;
  Copied(const Copied& other) : Fragile(other.value()) {}
  Copied(Copied&&) = default;  // NOLINT(performance-noexcept-move-constructor)
  Copied& operator=(Copied&&) = default;
};

// A receive() that fails has taken nothing, unless the stream has failed.
Promise<int> broadcast() {
  const BroadcastChannel<Copied> sender("faults");
  const BroadcastChannel<Copied> receiver("faults");
  sender.post(Copied(answer));
  co_await yield();
  receiver.close();
  Promise<std::optional<Copied>> received;
  const auto receive = [&] { received = receiver.receive(); };
  if (failure_of(receive)) receive();
  const auto message = co_await received;
  co_return message ? message->value() : 0;
}

Promise<int> first_of(Port<void, int> port) {
  const auto [unused, silent] = make_channel<int, void>();
  const auto selected = co_await select(silent, port);
  co_return std::get<1>(selected).value_or(0);
}

}  // namespace

constexpr bool moves = true;

std::vector<Operation> loop_operations() {
  return {
      {"NextTick", [](auto&) { return through_callback([](auto call) { next_tick(std::move(call)); }); }, moves},
      {"Microtask", [](auto&) { return through_callback([](auto call) { queue_microtask(std::move(call)); }); }, moves},
      {"Immediate", [](auto&) { return through_callback([](auto call) { set_immediate(std::move(call)); }); }, moves},
      {"Timeout", [](auto&) { return through_callback([](auto call) { set_timeout(std::move(call), 1ms); }); }, moves},
      {"Post", [](auto&) { return through_callback([](auto call) { this_loop().post(std::move(call)); }); }, moves},
      {"Emitter",
       [](auto&) {
         return through_callback([](auto call) {
           Emitter<> emitter;
           emitter.once(std::move(call));
           emitter.emit();
         });
       },
       moves},
      {"Chain", [](auto&) { return resolved(Fragile(answer)).then(pass_on_later).finally([] {}).then(value_of); },
       moves},
      {"Rejection",
       [](auto&) {
         return rejected<int>(std::make_exception_ptr(answer)).catch_error([](const auto&) { return answer; });
       }},
      {"Spawn", [](auto&) { return spawn(pass_on_later, Fragile(answer)).then(value_of); }, moves},
      {"All",
       [](auto&) {
         std::vector<Promise<Fragile>> promises;
         promises.push_back(pass_on_later(Fragile(1)));
         promises.push_back(pass_on_later(Fragile(answer)));
         return all(std::move(promises)).then([](const std::vector<Fragile>& values) { return values[1].value(); });
       },
       moves},
      {"Race",
       [](auto&) { return race(pass_on_later(Fragile(answer)), pass_on_later(Fragile(answer))).then(value_of); },
       moves},
      {"Any", [](auto&) { return any(pass_on_later(Fragile(answer)), pass_on_later(Fragile(answer))).then(value_of); },
       moves},
      {"CancelledSleep",
       [](auto&) {
         const std::stop_source stop;
         set_immediate([stop] { stop.request_stop(); });
         return answer_once_cancelled(sleep_for(1h, stop.get_token()));
       }},
      {"WithTimeout",
       [](auto&) {
         return answer_once_cancelled(with_timeout(1ms, [](std::stop_token token) { return sleep_for(1h, token); }));
       }},
      {"TaskGroup",
       [](auto&) {
         TaskGroup group;
         group.spawn(pass_on_later, Fragile(1));
         group.spawn([] { return yield(); });
         const std::stop_source stop;
         return group.join(stop.get_token()).then([] { return answer; });
       },
       moves},
      {"Context",
       [](auto& around) {
         static const Context<int> context;
         return context.run(answer, [&] {
           return yield().then([&] { return around.other_loop.call([] { return *context.get(); }); });
         });
       }},
      {"KeepAlive", [](auto&) { return yield().then([hold = keep_alive()] { return answer; }); }},
      {"Call", [](auto& around) { return around.other_loop.call(pass_on, Fragile(answer)).then(value_of); }, moves},
      {"CallOfCoroutine",
       [](auto& around) {
         const std::stop_source stop;
         return around.other_loop.call(stop.get_token(), pass_on_later, Fragile(answer)).then(value_of);
       },
       moves},
      {"ManyCalls",
       [](auto& around) {
         return many_calls(&around, [](auto& with) { return with.other_loop.call([] { return answer; }); });
       }},
      {"ManyRejections",
       [](auto&) {
         std::array<Promise<void>, many> promises;
         for (Promise<void>& promise : promises) promise = rejected(std::make_exception_ptr(std::bad_alloc()));
         for (const Promise<void>& promise : promises) promise.mark_handled();
         return resolved(answer);
       }},
      {"LoopThread",
       [](auto&) {
         const LoopThread thread;
         return resolved(thread.submit([] { return Fragile(answer); }).get().value());
       },
       moves},
  };
}

std::vector<Operation> worker_operations() {
  return {
      {"PostAndReceive",
       [](auto&) {
         auto [left, right] = make_channel<Fragile>();
         Promise<int> received = right.receive().then(value_if_any);
         left.post(Fragile(answer));
         return received;
       },
       moves},
      {"SendThatWaits",
       [](auto&) {
         auto [left, right] = make_channel<Fragile>({.capacity = 1});
         left.try_post(Fragile(1));
         const std::stop_source stop;
         const Promise<void> sent = left.send(Fragile(answer), stop.get_token());
         right.receive();
         Promise<int> second = right.receive().then(value_if_any);
         return sent.then([left = std::move(left), right = std::move(right), second] { return second; });
       },
       moves},
      {"Listener",
       [](auto&) {
         auto [left, right] = make_channel<Fragile>();
         auto [promise, resolver] = make_promise<int>();
         right.on_message([resolver = resolver](Fragile message) {
           resolver.resolve(message.value());
           return yield();
         });
         right.on_close([] {});
         left.post(Fragile(answer));
         return promise;
       },
       moves},
      {"Worker",
       [](auto&) {
         const auto worker = start_worker<Fragile, Fragile>(echo_one);
         worker.post(Fragile(answer));
         return worker.receive().then([worker](const std::optional<Fragile>& reply) {
           return worker.exited().then([value = value_if_any(reply)] { return value; });
         });
       },
       moves},
      {"MovedPort",
       [](auto&) {
         auto [left, right] = make_channel<Fragile>();
         start_worker<void, void>([](auto&, FragilePort& port, Fragile& message) { port.post(std::move(message)); },
                                  std::move(right), Fragile(answer));
         return left.receive().then([left = std::move(left)](const auto& reply) { return value_if_any(reply); });
       },
       moves},
      {"Terminate",
       [](auto&) {
         const auto worker = start_worker<Fragile, Fragile>(echo_one);
         worker.on_error([](const auto&) {});
         return worker.terminate().then([] { return answer; });
       }},
      {"DroppedOnAnotherThread", [](auto& around) { return drop_elsewhere(around.other_loop); }},
      {"Broadcast", [](auto&) { return broadcast(); }, moves},
      {"WorkerEndsUnderCoroutines",
       [](auto&) {
         const auto worker = start_worker<void, void>([](auto&) {
           pass_on_later(Fragile(1));
           spawn(pass_on_later, Fragile(2)).then(pass_on_later);
           exit_loop(answer);
         });
         return worker.exited().then([](int code) { return code != 0 ? answer : 0; });
       },
       moves},
      {"ManyJobs",
       [](auto& around) {
         return many_calls(&around, [](auto& with) { return with.pool.run([] { return answer; }); });
       }},
      {"Job", [](auto& around) { return around.pool.run(pass_on, Fragile(answer)).then(value_of); }, moves},
      {"CoroutineJob",
       [](auto& around) {
         const std::stop_source stop;
         return around.pool.run(stop.get_token(), pass_on_later, Fragile(answer)).then(value_of);
       },
       moves},
      {"Map",
       [](auto& around) {
         return around.pool.map(std::vector{1, answer}, [](int value) { return Fragile(value); })
             .then([](const std::vector<Fragile>& values) { return values[1].value(); });
       },
       moves},
      {"MapOfAView",
       [](auto& around) {
         const auto later = [](int value) { return resolved(value); };
         return around.pool.map(std::views::single(answer), later).then([](std::vector<int> values) {
           return values[0];
         });
       }},
      {"Reduce", [](auto& around) { return around.pool.reduce(std::vector{20, 20}, 2, std::identity(), std::plus()); }},
      {"KeyedJob",
       [](auto& around) { return around.pool.run({.priority = Priority::low, .key = 1}, [] { return answer; }); }},
      {"Fork",
       [](auto& around) {
         return around.pool.run([](Pool own) { return own.run([] { return answer; }); }, around.pool);
       }},
      {"Pipe",
       [](auto& around) {
         auto [sink, source] = make_channel<int, void>();
         sink.post(answer);
         return first_of(around.pool.pipe(std::move(source), [](int value) { return value; }));
       }},
      {"SharedChannel",
       [](auto&) {
         auto [sender, inbox] = make_shared_channel<int>({.capacity = 1});
         sender.post(answer);
         sender.send(0).mark_handled();
         return first_of(std::move(inbox));
       }},
      {"PoolLifetime",
       [](auto&) {
         const Pool pool({.workers = 2}, [] { return answer; });
         Promise<int> job = pool.run([](const int& state) { return state; });
         return pool.close().then([job] { return job; });
       }},
      {"PoolDropped", [](auto&) { return Pool({.workers = 1}).run([] { return answer; }); }},
  };
}

}  // namespace rondo::chaos
