// Waiting for whichever of several ports has a message first.
#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <rondo/detail/selection.hpp>
#include <rondo/port.hpp>
#include <stop_token>
#include <tuple>
#include <type_traits>
#include <utility>
#include <variant>

namespace rondo {
namespace detail {

// `Ends` are PortEnds.
template <class... Ends>
class SelectionOf final : public Selection {
 public:
  using Outcome = std::variant<std::optional<typename Ends::Received>...>;

  std::array<Arm, sizeof...(Ends)> arms;
  Resolver<Outcome> resolver;

 private:
  template <std::size_t Index = 0>
  void take_from(std::size_t index) {
    if constexpr (Index + 1 < sizeof...(Ends)) {
      if (index != Index) return take_from<Index + 1>(index);
    }
    static_cast<std::tuple_element_t<Index, std::tuple<Ends...>>&>(*arms[Index].port)
        .hand_next(
            [this](auto&& next) {
              resolver.resolve(Outcome(std::in_place_index<Index>, std::forward<decltype(next)>(next)));
            },
            [this](std::exception_ptr failure) { reject(std::move(failure)); });
  }

  void take(std::size_t index) override { take_from(index); }
  void reject(std::exception_ptr failure) override { resolver.reject(std::move(failure)); }
};

template <class... Sends, class... Receives>
auto select_among(const std::stop_token& token, const PortCalls<Sends, Receives>&... ports) {
  using Waiting = SelectionOf<PortEnd<Stored<Sends>, Stored<Receives>>...>;
  const Site site = require_loop("select").running;
  const auto arm_for = [](PortCore* port) { return Selection::Arm{.port = port ? Ref(*port) : Ref<PortCore>()}; };
  const auto selection = make_ref<Waiting>();
  selection->arms = {arm_for(PortAccess::core_or_null(ports, "select"))...};
  auto [promise, resolver] = make_promise<typename Waiting::Outcome>();
  selection->resolver = std::move(resolver);
  try {
    selection->begin(selection->arms, token, site);
  } catch (...) {
    promise.mark_handled();  // the caller gets the exception instead
    throw;
  }
  return std::move(promise);
}

}  // namespace detail

// Takes exactly one message, from one of these ports or workers, and gives a std::variant with what receive() would
// have given at that port's index. Ports that are ready take turns, and empty ones are passed over. A token may come
// last.
template <class Send, class Receive, class... Rest>
auto select(const detail::PortCalls<Send, Receive>& first, const Rest&... rest) {
  const auto all = std::tie(first, rest...);
  const auto& last = std::get<sizeof...(Rest)>(all);
  if constexpr (std::is_same_v<decltype(last), const std::stop_token&>) {
    return [&]<std::size_t... Index>(std::index_sequence<Index...>) {
      return detail::select_among(last, std::get<Index>(all)...);
    }(std::index_sequence_for<Rest...>());
  } else {
    return detail::select_among({}, first, rest...);
  }
}

}  // namespace rondo
