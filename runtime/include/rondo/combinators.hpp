// all, all_settled, race and any, as in JavaScript. Each takes a vector of promises, or promises one by one, and
// marks them all as handled. None of them stops its inputs: TaskGroup and with_timeout do that.
#pragma once

#include <cstddef>
#include <exception>
#include <optional>
#include <rondo/detail/gathering.hpp>
#include <rondo/promise.hpp>
#include <stdexcept>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

namespace rondo {

// What any() rejects with.
class AggregateError : public std::runtime_error {
 public:
  explicit AggregateError(std::vector<std::exception_ptr> errors);
  // In the order of the inputs.
  [[nodiscard]] const std::vector<std::exception_ptr>& errors() const noexcept { return errors_; }

 private:
  std::vector<std::exception_ptr> errors_;
};

namespace detail {

// Inputs have two shapes: a vector and a tuple.
template <class T>
std::size_t count_inputs(const std::vector<Promise<T>>& inputs) {
  return inputs.size();
}
template <class... Ts>
std::size_t count_inputs(const std::tuple<Promise<Ts>...>& /*inputs*/) {
  return sizeof...(Ts);
}

// visit(index, promise) gets a number for a vector, and an integral_constant for a tuple.
template <class T, class Visit>
void for_each_input(std::vector<Promise<T>>& inputs, Visit visit) {
  for (std::size_t index = 0; index < inputs.size(); ++index) visit(index, std::move(inputs[index]));
}
template <class... Ts, class Visit>
void for_each_input(std::tuple<Promise<Ts>...>& inputs, Visit visit) {
  [&]<std::size_t... Index>(std::index_sequence<Index...>) {
    (visit(std::integral_constant<std::size_t, Index>{}, std::move(std::get<Index>(inputs))), ...);
  }(std::index_sequence_for<Ts...>{});
}

// Results that arrive in any order, on their way into a vector or a tuple.
template <class Whole>
struct Slots;

template <>
struct Slots<void> {
  static void expect(std::size_t /*count*/) {}
  static void put(std::size_t /*index*/, Nothing /*value*/) {}
  static Nothing take() { return {}; }
};

template <class T>
struct Slots<std::vector<T>> {
  void expect(std::size_t count) { slots.resize(count); }
  void put(std::size_t index, T value) { slots[index].emplace(std::move(value)); }
  std::vector<T> take() {
    std::vector<T> values;
    values.reserve(slots.size());
    for (auto& slot : slots) values.push_back(std::move(slot).value());
    return values;
  }
  std::vector<std::optional<T>> slots;
};

template <class... Ts>
struct Slots<std::tuple<Ts...>> {
  static void expect(std::size_t /*count*/) {}
  template <class Index, class T>
  void put(Index /*index*/, T value) {
    std::get<Index::value>(slots).emplace(std::move(value));
  }
  std::tuple<Ts...> take() {
    return std::apply([](auto&... slot) { return std::tuple<Ts...>(std::move(slot).value()...); }, slots);
  }
  std::tuple<std::optional<Ts>...> slots;
};

// Collects the inputs into `Collected`. hear(gathering, index, state) either fills a slot and returns true, or
// decides the outcome. conclude(gathering) decides it once every slot is filled.
template <class Outcome, class Collected, class Inputs, class Hear, class Conclude>
Promise<Outcome> collect(std::string_view operation, Inputs inputs, Hear hear, Conclude conclude) {
  require_loop(operation);
  const std::size_t count = count_inputs(inputs);
  return gather<Outcome, Slots<Collected>>([&](auto& gathering) {
    gathering.notes.expect(count);
    for_each_input(inputs, [&](auto index, auto input) {
      gathering.add(std::move(input), operation, [index, hear, conclude](auto& self, auto& state) {
        if (hear(self, index, state) && self.heard_all()) conclude(self);
      });
    });
    if (count == 0) conclude(gathering);
  });
}

inline constexpr auto resolve_with_slots = [](auto& gathering) { gathering.resolve(gathering.notes.take()); };

template <class Outcome, class Inputs>
Promise<Outcome> all_of(Inputs inputs) {
  const auto hear = [](auto& gathering, auto index, auto& state) {
    if (state.is_rejected()) {
      gathering.reject(state.error());
      return false;
    }
    gathering.notes.put(index, state.take());
    return true;
  };
  return collect<Outcome, Outcome>("all", std::move(inputs), hear, resolve_with_slots);
}

template <class Outcome, class Inputs>
Promise<Outcome> all_settled_of(Inputs inputs) {
  const auto hear = [](auto& gathering, auto index, auto& state) {
    gathering.notes.put(index, state.take_result());
    return true;
  };
  return collect<Outcome, Outcome>("all_settled", std::move(inputs), hear, resolve_with_slots);
}

// The type that the inputs share, or a variant with an alternative for each.
template <class First, class... Rest>
struct OneOfTypes
    : std::conditional<(std::is_same_v<First, Rest> && ...), First, std::variant<Stored<First>, Stored<Rest>...>> {};
template <class... Ts>
using OneOf = typename OneOfTypes<Ts...>::type;

template <class Outcome, class Index, class T>
Stored<Outcome> take_as_one_of(Index /*index*/, State<T>& state) {
  if constexpr (std::is_same_v<Outcome, T>) {
    return state.take();
  } else {
    return Outcome(std::in_place_index<Index::value>, state.take());
  }
}

template <class Outcome, class Inputs>
Promise<Outcome> race_of(Inputs inputs) {
  const auto hear = [](auto& gathering, auto index, auto& state) {
    state.is_rejected() ? gathering.reject(state.error()) : gathering.resolve(take_as_one_of<Outcome>(index, state));
    return false;
  };
  // With no inputs it stays pending: the gathering waits for a promise whose resolver only it holds.
  const auto wait_for_ever = [](auto& gathering) {
    auto [promise, resolver] = make_promise();
    gathering.add(std::move(promise), "race", [kept = std::move(resolver)](auto&, auto&) {});
  };
  return collect<Outcome, void>("race", std::move(inputs), hear, wait_for_ever);
}

template <class Outcome, class Inputs>
Promise<Outcome> any_of(Inputs inputs) {
  const auto hear = [](auto& gathering, auto index, auto& state) {
    if (state.is_fulfilled()) {
      gathering.resolve(take_as_one_of<Outcome>(index, state));
      return false;
    }
    gathering.notes.put(index, state.error());
    return true;
  };
  const auto give_up = [](auto& gathering) {
    gathering.reject(std::make_exception_ptr(AggregateError(gathering.notes.take())));
  };
  return collect<Outcome, std::vector<std::exception_ptr>>("any", std::move(inputs), hear, give_up);
}

}  // namespace detail

// Every value, in order, or the first rejection. Promises of void give a Promise<void>.
template <class T>
auto all(std::vector<Promise<T>> promises) {
  return detail::all_of<std::conditional_t<std::is_void_v<T>, void, std::vector<detail::Stored<T>>>>(
      std::move(promises));
}
template <class... Ts>
auto all(Promise<Ts>... promises) {
  return detail::all_of<std::conditional_t<(std::is_void_v<Ts> && ...), void, std::tuple<detail::Stored<Ts>...>>>(
      std::tuple<Promise<Ts>...>(std::move(promises)...));
}

// Every outcome, in order. It never rejects.
template <class T>
Promise<std::vector<Result<T>>> all_settled(std::vector<Promise<T>> promises) {
  return detail::all_settled_of<std::vector<Result<T>>>(std::move(promises));
}
template <class... Ts>
Promise<std::tuple<Result<Ts>...>> all_settled(Promise<Ts>... promises) {
  return detail::all_settled_of<std::tuple<Result<Ts>...>>(std::tuple<Promise<Ts>...>(std::move(promises)...));
}

// The first outcome. Promises of different types give a std::variant.
template <class T>
Promise<T> race(std::vector<Promise<T>> promises) {
  return detail::race_of<T>(std::move(promises));
}
template <class... Ts>
Promise<detail::OneOf<Ts...>> race(Promise<Ts>... promises) {
  return detail::race_of<detail::OneOf<Ts...>>(std::tuple<Promise<Ts>...>(std::move(promises)...));
}

// The first value, or an AggregateError once all have rejected.
template <class T>
Promise<T> any(std::vector<Promise<T>> promises) {
  return detail::any_of<T>(std::move(promises));
}
template <class... Ts>
Promise<detail::OneOf<Ts...>> any(Promise<Ts>... promises) {
  return detail::any_of<detail::OneOf<Ts...>>(std::tuple<Promise<Ts>...>(std::move(promises)...));
}

}  // namespace rondo
