// What may cross from one loop to another. The compiler checks it, so that loops share nothing by accident.
// A rule here judges one type, and holds_throughout applies it to everything that the type stores.
#pragma once

#include <any>
#include <functional>
#include <iterator>
#include <memory>
#include <rondo/detail/type_parts.hpp>
#include <span>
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

template <class T, template <class...> class Template>
inline constexpr bool is_instance_of = false;
template <template <class...> class Template, class... Args>
inline constexpr bool is_instance_of<Template<Args...>, Template> = true;

// No trait tells a closure from a class, so this goes by its shape and by how the compiler spells it.
template <class T>
consteval bool is_capturing_lambda() {
  if constexpr (!std::is_class_v<T> || std::is_empty_v<T> || std::is_aggregate_v<T> || std::is_move_assignable_v<T>) {
    return false;
  } else {
    const std::string_view name = __PRETTY_FUNCTION__;
    return name.find("<lambda(") != std::string_view::npos || name.find("(lambda at ") != std::string_view::npos;
  }
}

template <class T>
concept Borrows = std::is_reference_v<T> || (std::is_pointer_v<T> && !std::is_function_v<std::remove_pointer_t<T>>) ||
                  is_instance_of<T, std::reference_wrapper> || is_instance_of<T, std::initializer_list> ||
                  std::ranges::enable_borrowed_range<T> || std::ranges::enable_view<T> || std::input_iterator<T>;

template <class T>
concept HidesItsContents = is_capturing_lambda<T>() || is_instance_of<T, std::function> || std::is_same_v<T, std::any>;

// What a shared_ptr<const T> may hold: anything but handles, whose const calls act on their loop.
struct ShareRule {
  static constexpr bool accepts_reference_fields = true;

  template <class T>
  static consteval Verdict verdict() {
    if constexpr (enable_sendable<T> || !requires { sizeof(T); }) {
      return Verdict::yes;
    } else {
      return BoundToLoop<T> ? Verdict::no : Verdict::ask_parts;
    }
  }
};

struct SendRule {
  static constexpr bool accepts_reference_fields = false;

  template <class T>
  static consteval Verdict verdict() {
    if constexpr (enable_sendable<T> || std::is_void_v<T> || std::is_arithmetic_v<T>) {
      return Verdict::yes;
    } else if constexpr (!requires { sizeof(T); }) {
      return Verdict::yes;  // what a unique_ptr holds may be incomplete here
    } else if constexpr (is_instance_of<T, std::shared_ptr> || is_instance_of<T, std::weak_ptr>) {
      using Shared = typename T::element_type;
      if constexpr (std::is_const_v<Shared>) return holds_throughout<ShareRule, Shared>() ? Verdict::yes : Verdict::no;
      return enable_sendable<Shared> ? Verdict::yes : Verdict::no;
    } else if constexpr (Borrows<T> || HidesItsContents<T> || BoundToLoop<T>) {
      return Verdict::no;
    } else {
      return Verdict::ask_parts;
    }
  }
};

}  // namespace detail

template <class T>
concept Sendable = detail::holds_throughout<detail::SendRule, T>();

namespace detail {

template <class T>
consteval void require_one_sendable() {
  static_assert(Sendable<T>,
                "rondo: this type is not Sendable, so it cannot go to another loop. It is or holds a raw pointer, a "
                "reference, a view, a capturing lambda, a shared_ptr to mutable data or something bound to its loop. "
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
