// Plays a program on Rondo, in real time. player.cjs does the same on Node, step for step.
#include <array>
#include <chrono>
#include <rondo/combinators.hpp>
#include <rondo/context.hpp>
#include <rondo/fs.hpp>
#include <rondo/loop.hpp>
#include <rondo/timers.hpp>
#include <stdexcept>
#include <thread>

#include "program.hpp"

namespace rondo::testing::differential {
namespace {

using namespace std::chrono_literals;

std::runtime_error error_of(const Step& step) { return std::runtime_error("e" + std::to_string(step.id)); }

std::string text_of(int value) { return std::to_string(value); }

std::string text_of(const std::exception_ptr& failure) {
  try {
    std::rethrow_exception(failure);
  } catch (const AggregateError& aggregate) {
    std::string text = "(";
    for (const auto& error : aggregate.errors()) text += text_of(error) + ",";
    return text + ")";
  } catch (const Error& error) {
    return error.code() == std::errc::resource_deadlock_would_occur ? "cycle" : error.what();
  } catch (const std::exception& error) {
    return error.what();
  }
}

std::string text_of(const Result<int>& result) { return result ? text_of(*result) : text_of(result.error()); }

template <class T>
std::string text_of(const std::vector<T>& values) {
  std::string text = "[";
  for (const T& value : values) text += text_of(value) + ",";
  return text + "]";
}

template <class T>
T counting_back(const std::vector<T>& made, int distance) {
  return made.empty() ? T() : made[made.size() - 1 - (static_cast<std::size_t>(distance) % made.size())];
}

// After this, a timer that has just been set is due in the next pass, however loaded the machine is.
void let_timer_ripen() { std::this_thread::sleep_for(1ms); }

class Player {
 public:
  void log(const std::string& word) { trace += word + ' '; }

  void begin(const Program& program) {
    promises_.push_back(resolved(0));
    for (const Step& step : program.steps) play(step);
    log("end");
  }

  Trace trace;

 private:
  void log(const Step& step, const std::string& seen) {
    std::string word = std::to_string(step.id) + ":" + seen + "@";
    for (const Context<int>& context : contexts_)
      word += (context.get() != nullptr ? text_of(*context.get()) : "") + ",";
    log(word);
  }
  [[nodiscard]] Promise<int> promise(int distance) const { return counting_back(promises_, distance); }
  void keep(Promise<int> made) { promises_.push_back(std::move(made)); }

  void enter(const Step& step, const std::string& seen = "") {
    log(step, seen);
    for (const Step& inner : step.body) play(inner);
  }

  Promise<int> enter_async(const Step* step, std::string seen) {
    log(*step, seen);
    for (const Step& inner : step->body) {
      if (inner.op == Op::await) {
        const int value = co_await promise(inner.target);
        log(inner, text_of(value));
      } else if (inner.op == Op::await_settled) {
        const Result<int> result = co_await promise(inner.target).settled();
        log(inner, text_of(result));
      } else {
        play(inner);
      }
    }
    if (step->ending == Ending::promise) co_return promise(step->other);
    co_return finish(*step);
  }

  static int finish(const Step& step) {
    if (step.ending == Ending::throws) throw error_of(step);
    return step.id;
  }

  // Gives `attach` a handler for the step. Whether it returns a promise is part of its type.
  void chain(const Step& step, auto attach) {
    const auto handler = [this, &step](auto conclude) {
      return [this, &step, conclude](const auto&... seen) {
        this->enter(step, (std::string() + ... + text_of(seen)));
        return conclude();
      };
    };
    if (step.ending == Ending::promise) {
      keep(attach(promise(step.target), handler([this, &step] { return promise(step.other); })));
    } else {
      keep(attach(promise(step.target), handler([&step] { return finish(step); })));
    }
  }

  template <class T>
  void observe(const Step& step, const Promise<T>& made) {
    keep(made.then([this, &step](const auto&... seen) {
      this->log(step, (std::string() + ... + text_of(seen)));
      return step.id;
    }));
  }

  [[nodiscard]] std::vector<Promise<int>> inputs(const Step& step) const {
    std::vector<Promise<int>> chosen(static_cast<std::size_t>(step.other));
    int distance = step.target;
    for (Promise<int>& input : chosen) input = promise(distance++);
    return chosen;
  }

  void play_timer(const Step& step) {
    if (step.op == Op::timeout) {
      timers_.push_back(set_timeout([this, &step] { enter(step); }, std::chrono::milliseconds(step.other % 2)));
      timeouts_.push_back(timers_.back());
    } else if (step.op == Op::interval) {
      const auto on_interval = [this, &step, calls = 0](Timer& own) mutable {
        if (++calls == 2) own.cancel();
        enter(step);
        next_tick(let_timer_ripen);  // it is set again when this callback returns
      };
      timers_.push_back(set_interval(on_interval, 1ms));
    } else if (step.op == Op::sleep) {
      observe(step, sleep_for(1ms));
    } else if (refreshes_left_-- > 0) {
      counting_back(timeouts_, step.target).refresh();
    }
    let_timer_ripen();
  }

  void play_resolver(const Step& step) {
    if (resolvers_.empty()) return;
    const Resolver<int> resolver = counting_back(resolvers_, step.target);
    if (step.op == Op::resolve) resolver.resolve(step.id);
    if (step.op == Op::reject) resolver.reject(std::make_exception_ptr(error_of(step)));
    if (step.op == Op::resolve_with) resolver.resolve(promise(step.other));
  }

  void play(const Step& step) {
    const auto callback = [this, &step] { enter(step); };
    switch (step.op) {
      case Op::tick: return next_tick(callback);
      case Op::microtask: return queue_microtask(callback);
      case Op::immediate: return immediates_.push_back(set_immediate(callback));
      case Op::cancel_immediate: return counting_back(immediates_, step.target).cancel();
      case Op::cancel_timer: return counting_back(timers_, step.target).cancel();
      case Op::timeout:
      case Op::interval:
      case Op::sleep:
      case Op::refresh: return play_timer(step);
      case Op::yield: return observe(step, yield());
      case Op::resolved: return keep(resolved(step.id));
      case Op::rejected: return keep(rejected<int>(std::make_exception_ptr(error_of(step))));
      case Op::deferred: {
        auto [made, resolver] = make_promise<int>();
        resolvers_.push_back(resolver);
        return keep(made);
      }
      case Op::resolve:
      case Op::reject:
      case Op::resolve_with: return play_resolver(step);
      case Op::mark_handled: return promise(step.target).mark_handled();
      case Op::then: return chain(step, [](auto source, auto handler) { return source.then(handler); });
      case Op::then_both: return chain(step, [](auto source, auto handler) { return source.then(handler, handler); });
      case Op::catch_error: return chain(step, [](auto source, auto handler) { return source.catch_error(handler); });
      case Op::finally: return chain(step, [](auto source, auto handler) { return source.finally(handler); });
      case Op::then_async:
        return keep(promise(step.target).then([this, &step](int value) { return enter_async(&step, text_of(value)); }));
      case Op::async: return keep(enter_async(&step, ""));
      case Op::run_in_context:
        return keep(contexts_.at(step.other % 2).run(step.id, [this, &step] { return enter_async(&step, ""); }));
      case Op::all: return observe(step, all(inputs(step)));
      case Op::all_settled: return observe(step, all_settled(inputs(step)));
      case Op::race: return observe(step, race(inputs(step)));
      case Op::any: return observe(step, any(inputs(step)));
      case Op::await:
      case Op::await_settled: throw std::logic_error("an await outside an async function");
    }
  }

  std::array<Context<int>, 2> contexts_;
  std::vector<Promise<int>> promises_;
  std::vector<Resolver<int>> resolvers_;
  std::vector<Immediate> immediates_;
  std::vector<Timer> timers_;
  std::vector<Timer> timeouts_;
  int refreshes_left_ = 3;  // or a timeout could refresh itself for ever
};

}  // namespace

Trace play_on_rondo(const Program& program, bool await_shortcut) {
  Player player;
  const LoopOptions options{
      .on_unhandled = [&](const std::exception_ptr& failure) { player.log("unhandled:" + text_of(failure)); },
      .await_shortcut = await_shortcut};
  const auto begin = [&] { player.begin(program); };
  const auto read_then_begin = [&] { fs::read_file(RONDO_NODE_PLAYER, [&](const Result<std::string>&) { begin(); }); };
  switch (program.start) {
    case Start::main: run(begin, options); break;
    case Start::module: run_module(begin, options); break;
    case Start::io: run(read_then_begin, options); break;
  }
  return player.trace;
}

}  // namespace rondo::testing::differential
