// The rows of table.cpp: each judges its types alone and inside other types. A failure names the type.
#pragma once

#include <array>
#include <deque>
#include <expected>
#include <flat_map>
#include <forward_list>
#include <functional>
#include <future>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <queue>
#include <rondo/result.hpp>
#include <rondo/sendable.hpp>
#include <stack>
#include <string>
#include <tuple>
#include <unordered_map>
#include <variant>
#include <vector>

namespace rondo::sendable_cases {

template <class T>
struct Field {
  int before;
  T value;
};
// The check must get past T to see the pointer.
template <class T>
struct BeforeAPointer {
  T value;
  int* pointer;
};
template <class T>
struct Derived : Field<T> {
  int more = 1;
};
template <class T>
struct InArray {
  T values[2];
};
template <class T>
struct Tree {
  std::vector<Tree> children;
  std::unique_ptr<Tree> next;
  T value;
};
// A class that derives from Base and is no aggregate.
template <class Base>
struct Heir : Base {
  Heir();
};

template <bool Expected, class T>
consteval bool judged() {
  static_assert(Sendable<T> == Expected);
  return true;
}

template <bool Expected, class... Ts>
concept All = (judged<Expected, Ts>() && ...);

template <class... Ts>
concept Accepted = All<true, Ts..., Field<Ts>...> && All<false, BeforeAPointer<Ts>...>;
template <class... Ts>
concept Refused = All<false, Ts..., Field<Ts>...>;

struct Ignore {
  void operator()(const auto&... /*arguments*/) const {}
};

// Each holder has the verdict of what it holds.
template <bool Expected, class T>
concept InEveryHolder =
    All<Expected, T, const T, std::array<T, 3>, std::vector<T>, std::deque<T>, std::list<T>, std::forward_list<T>,
        std::map<int, T>, std::multimap<int, T>, std::unordered_map<int, T>, std::unordered_multimap<int, T>,
        std::flat_map<int, T>, std::flat_multimap<int, T>, typename std::map<int, T>::node_type, std::stack<T>,
        std::queue<T>, std::priority_queue<T>, std::pair<int, T>, std::tuple<int, T>, std::variant<char, T>,
        std::optional<T>, std::expected<T, int>, std::expected<int, T>, std::expected<void, T>, std::unexpected<T>,
        std::unique_ptr<T>, std::unique_ptr<T[]>, std::future<T>, std::promise<T>, Result<T>,
        decltype(std::bind(Ignore(), std::declval<T>())), decltype(std::bind<void>(Ignore(), std::declval<T>())),
        decltype(std::bind_front(Ignore(), std::declval<T>())), decltype(std::bind_back(Ignore(), std::declval<T>())),
        Field<T>, Field<const T>, Field<std::optional<T>>, Field<std::variant<char, T>>, Field<std::tuple<T>>,
        Field<std::expected<int, T>>, Field<std::vector<Field<T>>>, Field<Field<T>>, Derived<T>, InArray<T>, Tree<T>,
        Heir<std::vector<T>>, Heir<std::optional<T>>, Heir<std::pair<int, T>>, Heir<std::tuple<T>>,
        Heir<std::variant<char, T>>, Heir<std::unique_ptr<T>>>;

}  // namespace rondo::sendable_cases
