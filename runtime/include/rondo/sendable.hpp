// What may cross from one loop to another. The compiler checks it, so that loops share nothing by accident.
// A rule here judges one type, and holds_throughout applies it to everything that the type stores.
#pragma once

#include <chrono>
#include <coroutine>
#include <cstdint>
#include <iterator>
#include <memory>
#include <optional>
#include <rondo/detail/type_parts.hpp>
#include <string_view>
#include <type_traits>

namespace rondo {

// Specialise this as true for a type that is safe to share although it looks otherwise.
template <class T>
inline constexpr bool enable_sendable = false;

namespace detail {

// Types that belong to one loop say `using bound_to_loop = std::true_type`.
template <class T>
concept BoundToLoop = T::bound_to_loop::value;

// Types that may move to another loop, but whose const calls are for one loop at a time, say
// `using one_loop_at_a_time = std::true_type`.
template <class T>
concept OneLoopAtATime = T::one_loop_at_a_time::value;

// What a smart pointer holds may be incomplete.
template <class T>
concept Unchecked =
    enable_sendable<T> || std::is_arithmetic_v<T> || (!std::is_reference_v<T> && !requires { sizeof(T); });

// No trait tells a closure from a class, so this goes by its shape and by how the compiler spells it.
template <class T>
consteval bool is_capturing_lambda() {
  if constexpr (!std::is_class_v<T> || std::is_empty_v<T> || std::is_aggregate_v<T> || std::is_move_assignable_v<T>) {
    return false;
  } else {
    const std::string_view name = spelling_of<T>();
    return (name.ends_with(")>") && name.contains("<lambda(")) || (name.ends_with(')') && name.contains("(lambda at "));
  }
}

template <class T>
concept Points = (std::is_pointer_v<T> && !std::is_function_v<std::remove_pointer_t<T>>) || std::input_iterator<T> ||
                 is_instance_of<T, std::coroutine_handle>;

// C++26 calls an optional a view, but it owns its value.
template <class T>
concept View =
    (std::ranges::enable_borrowed_range<T> || std::ranges::enable_view<T>) && !is_instance_of<T, std::optional>;

template <class T>
concept Borrows = std::is_reference_v<T> || View<T> || (storage_of<T> == Storage::borrows && !std::is_aggregate_v<T>);

template <class T>
concept HidesItsContents = storage_of<T> == Storage::hides || is_capturing_lambda<T>();

// What several loops may read at once: anything but handles, whose const calls act on one loop.
struct ShareRule {
  static constexpr bool accepts_reference_fields = true;
  template <class>
  using ForMembersOf = ShareRule;

  template <class T>
  static consteval Verdict verdict() {
    if constexpr (Unchecked<T>) {
      return Verdict::yes;
    } else {
      return BoundToLoop<T> || OneLoopAtATime<T> ? Verdict::no : Verdict::ask_parts;
    }
  }
};

// Where a type is stored. A class answers for how its members are used, so more is allowed in them.
enum class Place : std::uint8_t {
  open,    // the value itself, an element, or an aggregate's field
  member,  // in a class that is no aggregate: shared state and hidden callables are its own affair
  owner,   // in such a class with a destructor of its own, which is taken to free what it points to
};

template <class T>
consteval Place place_inside(Place outside) {
  if (std::is_aggregate_v<T> && std::is_class_v<T> && outside == Place::open) return Place::open;
  return has_own_destructor<T>() || (std::is_aggregate_v<T> && outside == Place::owner) ? Place::owner : Place::member;
}

template <Place Where>
struct SendRule {
  static constexpr bool accepts_reference_fields = false;
  template <class T>
  using ForMembersOf = SendRule<place_inside<T>(Where)>;

  template <class T>
  static consteval Verdict verdict() {
    using enum Verdict;
    if constexpr (Unchecked<T> || std::is_same_v<T, const std::chrono::time_zone*>) {  // a zone is never freed
      return yes;
    } else if constexpr (BoundToLoop<T>) {
      return no;
    } else if constexpr (Points<T>) {
      return Where == Place::owner ? yes : no;
    } else if constexpr (Borrows<T>) {
      return no;
    } else if constexpr (HidesItsContents<T>) {
      return Where == Place::open ? no : yes;
    } else if constexpr (is_instance_of<T, std::shared_ptr> || is_instance_of<T, std::weak_ptr>) {
      using Shared = T::element_type;
      const bool may_be_shared = std::is_const_v<Shared> || enable_sendable<Shared> || Where != Place::open;
      return may_be_shared && holds_throughout<ShareRule, Shared>() ? yes : no;
    } else if constexpr (SharesItsValue<T>) {
      return holds_throughout<ShareRule, T>() ? ask_parts : no;
    } else if constexpr (Where == Place::member && is_instance_of<T, std::unique_ptr>) {
      // With a deleter of its own, as for a FILE, it is the destructor of what it holds.
      using Deleter = T::deleter_type;
      if constexpr (is_instance_of<Deleter, std::default_delete>) {
        return ask_parts;
      } else {
        return holds_throughout<ShareRule, typename T::element_type>() && holds_throughout<SendRule, Deleter>() ? yes
                                                                                                                : no;
      }
    } else {
      return ask_parts;
    }
  }
};

}  // namespace detail

template <class T>
concept Sendable = detail::holds_throughout<detail::SendRule<detail::Place::open>, T>();

namespace detail {

template <class T>
consteval void require_one_sendable() {
  static_assert(Sendable<T>,
                "rondo: this type is not Sendable, so it cannot go to another loop. It is or holds a raw pointer, a "
                "reference, a view, a capturing lambda, a type that borrows or hides its contents (std::function), a "
                "shared_ptr to mutable data or to a port, or something bound to its loop. "
                "Send an owning value (std::string, not const char*) or a shared_ptr<const T>, or specialise "
                "rondo::enable_sendable for a type that is safe to share.");
}

template <class... Ts>
consteval void require_sendable() {
  (require_one_sendable<Ts>(), ...);
}

// What only the running program can tell: throws if `value` is a port that can no longer leave its loop.
template <class T>
void require_free_to_leave(const T& value) {
  if constexpr (requires { check_departure(value); }) check_departure(value);
}

template <class F>
consteval void require_no_captures() {
  static_assert(std::is_empty_v<F> || Sendable<F>,
                "rondo: a function that runs on another loop must capture nothing. Pass what it needs as arguments.");
}

}  // namespace detail
}  // namespace rondo
