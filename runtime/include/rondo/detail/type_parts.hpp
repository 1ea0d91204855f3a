// Asks a question of a type and of everything stored inside it. A rule has:
//
//  - verdict<T>(), which judges one type;
//  - accepts_reference_fields;
//  - if it cares what a class keeps to itself, ForMembersOf<T>: the rule for T's members. Only such a rule is applied
//  to
//    a class's standard bases and, with reflection, to its private members.
#pragma once

#include <any>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <rondo/detail/aggregate_fields.hpp>
#include <rondo/detail/standard_types.hpp>
#include <span>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <variant>

#ifdef __cpp_impl_reflection
#include <meta>
#endif

namespace rondo::detail {

enum class Verdict : std::uint8_t { yes, no, ask_parts };

template <class T, template <class...> class Template>
inline constexpr bool is_instance_of = false;
template <template <class...> class Template, class... Args>
inline constexpr bool is_instance_of<Template<Args...>, Template> = true;

template <class... Ts>
struct TypeList {};

template <class Rule, class... Open, class... Parts>
consteval bool each_holds(TypeList<Parts...> /*parts*/) {
  return (holds_throughout<Rule, Parts, Open...>() && ...);
}

template <class T>
struct AllocatorOf : std::type_identity<void> {};
template <class T>
  requires requires(const T& container) { container.get_allocator(); }
struct AllocatorOf<T> : std::decay<decltype(std::declval<const T&>().get_allocator())> {};

// The elements of any container, as it declares them, and where it gets their memory.
template <class T>
struct Elements : TypeList<> {};
template <class T>
  requires requires { typename T::value_type; } && (!std::is_aggregate_v<T> || requires(T whole) { whole.begin(); })
struct Elements<T> : TypeList<typename T::value_type, typename AllocatorOf<T>::type> {};

// What a standard class owns: its elements, but also its comparison, allocator, deleter or bound arguments.
template <class T>
struct Owned : Elements<T> {};
template <template <class...> class Template, class... Args>
struct Owned<Template<Args...>> : TypeList<Args...> {};
template <template <bool, class...> class BindFrontOrBack, bool Back, class... Args>
struct Owned<BindFrontOrBack<Back, Args...>> : TypeList<Args...> {};
template <template <class...> class Bind, class F, class... Args>
struct Owned<Bind<F(Args...)>> : TypeList<F, Args...> {};
template <template <class...> class Bind, class Result, class F, class... Args>
struct Owned<Bind<Result, F(Args...)>> : TypeList<F, Args...> {};
template <class T>
struct Owned<std::enable_shared_from_this<T>> : TypeList<> {};

template <template <class...> class Base, class... Args>
std::type_identity<Base<Args...>> as_base(const Base<Args...>* derived);
template <class Element, std::size_t Extent>
std::type_identity<std::span<Element, Extent>> as_span(const std::span<Element, Extent>* derived);

// T's public base of that kind, or else void.
template <class T, template <class...> class Base>
struct BaseOf : std::type_identity<void> {};
template <class T, template <class...> class Base>
  requires requires(T* derived) { detail::as_base<Base>(derived); }
struct BaseOf<T, Base> : decltype(detail::as_base<Base>(std::declval<T*>())) {};

template <class T>
struct SpanBaseOf : std::type_identity<void> {};
template <class T>
  requires requires(T* derived) { detail::as_span(derived); }
struct SpanBaseOf<T> : decltype(detail::as_span(std::declval<T*>())){};

template <class T, template <class...> class... Bases>
using BasesAmong =
    TypeList<typename BaseOf<T, Bases>::type..., typename SpanBaseOf<T>::type,
#ifdef __cpp_lib_copyable_function
             typename BaseOf<T, std::copyable_function>::type, typename BaseOf<T, std::function_ref>::type,
#endif
             std::conditional_t<std::is_base_of_v<std::any, T>, std::any, void>>;

// C++23 cannot list a class's bases, so these are asked for one by one. Containers show themselves by their Elements.
template <class T>
using StandardBases =
    BasesAmong<T, std::basic_string_view, std::reference_wrapper, std::function, std::move_only_function,
               std::unique_ptr, std::shared_ptr, std::weak_ptr, std::pair, std::tuple, std::variant>;

#ifdef __cpp_impl_reflection

template <class T>
consteval std::meta::info list_subobjects() {
  std::vector<std::meta::info> types;
  for (const auto part : subobjects_of(^^T, std::meta::access_context::unchecked())) types.push_back(type_of(part));
  return substitute(^^TypeList, types);
}

template <class T>
consteval bool has_own_destructor() {
  for (const auto member : members_of(^^T, std::meta::access_context::unchecked())) {
    if (is_destructor(member) && is_user_provided(member) && !is_defaulted(member)) return true;
  }
  return false;
}

#else

// Never asked, since no private member is seen.
template <class T>
consteval bool has_own_destructor() {
  return false;
}

#endif

template <class Rule, class T, class... Open>
consteval bool members_hold() {
  if constexpr (requires { typename Rule::template ForMembersOf<T>; }) {
    if (!each_holds<Rule, Open...>(StandardBases<T>{})) return false;
#ifdef __cpp_impl_reflection
    using Subobjects = [:list_subobjects<T>():];
    return each_holds<typename Rule::template ForMembersOf<T>, Open...>(Subobjects{});
#endif
  }
  if constexpr (std::is_class_v<T> && std::is_aggregate_v<T>) return fields_hold<Rule, T, 0, Open...>();
  return true;
}

// `Open` lists the types being judged, so that recursive ones end.
template <class Rule, class T, class... Open>
consteval bool holds_throughout() {
  using Plain = std::remove_cv_t<std::remove_all_extents_t<T>>;
  if constexpr (std::is_void_v<Plain> || (std::is_same_v<Plain, Open> || ...)) {
    return true;
  } else if constexpr (constexpr Verdict verdict = Rule::template verdict<Plain>(); verdict != Verdict::ask_parts) {
    return verdict == Verdict::yes;
  } else if constexpr ((!std::is_class_v<Plain> && !std::is_union_v<Plain>) || storage_of<Plain> == Storage::nothing) {
    return true;
  } else if constexpr (storage_of<Plain> == Storage::owns) {
    return each_holds<Rule, Plain, Open...>(Owned<Plain>{});
  } else if constexpr (storage_of<Plain> != Storage::not_standard && !std::is_aggregate_v<Plain>) {
    return each_holds<Rule, Plain, Open...>(Elements<Plain>{});
  } else {
    return each_holds<Rule, Plain, Open...>(Elements<Plain>{}) && members_hold<Rule, Plain, Plain, Open...>();
  }
}

template <class T>
inline constexpr bool is_promise = false;

// A copy refers to the same value, which is not copied.
template <class T>
concept SharesItsValue = is_instance_of<T, std::shared_ptr> || is_instance_of<T, std::weak_ptr> ||
                         (std::is_class_v<T> && spelling_of<T>().starts_with("std::shared_future<"));

struct CopyRule {
  static constexpr bool accepts_reference_fields = true;

  template <class T>
  static consteval Verdict verdict() {
    if (!std::is_copy_constructible_v<T>) return Verdict::no;
    return std::is_trivially_copy_constructible_v<T> || is_promise<T> || SharesItsValue<T> ? Verdict::yes
                                                                                           : Verdict::ask_parts;
  }
};

// Unlike std::copy_constructible, this is false for std::vector<std::unique_ptr<T>>.
template <class T>
concept Copyable = holds_throughout<CopyRule, T>();

}  // namespace rondo::detail
