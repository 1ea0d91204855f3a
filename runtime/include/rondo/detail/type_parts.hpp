// Asks a question of a type and of everything stored inside it: the members of standard containers, tuples,
// variants and smart pointers, and the fields of plain aggregates.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <tuple>
#include <type_traits>
#include <utility>
#include <variant>

namespace rondo::detail {

enum class Verdict : std::uint8_t { yes, no, ask_parts };

// Rule::verdict<T>() judges one type. `Open` lists the types being judged, so that recursive ones end.
template <class Rule, class T, class... Open>
consteval bool holds_throughout();

template <class... Ts>
struct TypeList {};

template <class T>
struct KnownParts {};
template <class T>
  requires requires { typename T::value_type; } && (!std::is_aggregate_v<T> || requires(T whole) { whole.begin(); })
struct KnownParts<T> : std::type_identity<TypeList<typename T::value_type>> {};
template <class A, class B>
struct KnownParts<std::pair<A, B>> : std::type_identity<TypeList<A, B>> {};
template <class... Ts>
struct KnownParts<std::tuple<Ts...>> : std::type_identity<TypeList<Ts...>> {};
template <class... Ts>
struct KnownParts<std::variant<Ts...>> : std::type_identity<TypeList<Ts...>> {};
template <class T, class Deleter>
struct KnownParts<std::unique_ptr<T, Deleter>> : std::type_identity<TypeList<T, Deleter>> {};

// C++23 cannot list an aggregate's fields, but it can try to initialise them: first from objects that convert to
// anything, to count them, then from objects that convert only to what the rule accepts.
// They cannot be copied, so that a field like std::any does not simply store them.
struct AnyField {
  AnyField() = default;
  AnyField(const AnyField&) = delete;
  template <class Field>
  operator Field() const&& noexcept;
};

template <class Rule, class... Open>
struct AcceptedField {
  AcceptedField() = default;
  AcceptedField(const AcceptedField&) = delete;
  template <class Field>
    requires(holds_throughout<Rule, Field, Open...>())
  operator Field() const&&;
  template <class Field>
    requires(!holds_throughout<Rule, Field, Open...>())
  operator Field() const&& = delete;
  // A reference to const looks only at this one. For any other field, `volatile` makes it the worse match.
  template <class Field>
    requires(!Rule::accepts_reference_fields)
  operator Field&() const volatile&& = delete;
};

// Given an AcceptedField, a variant settles for its one accepted alternative. This suits them all, so that the variant
// is judged whole, and the verdict is whether the conversion can throw.
template <class Rule, class... Open>
struct JudgedField {
  template <class Field>
  operator Field() const&& noexcept(holds_throughout<Rule, Field, Open...>());
};

template <class Probe, std::size_t>
using ProbeAt = Probe;

template <class T, class Probe, std::size_t... Index>
consteval bool initialisable(std::index_sequence<Index...> /*fields*/) {
  return requires { T{ProbeAt<Probe, Index>{}...}; };
}

template <class T, class Probe, std::size_t... Index>
consteval bool nothrow_initialisable(std::index_sequence<Index...> /*fields*/) {
  return requires { requires noexcept(T{ProbeAt<Probe, Index>{}...}); };
}

inline constexpr std::size_t most_fields_checked = 64;

template <class Rule, class T, std::size_t Count, class... Open>
consteval bool fields_hold() {
  if constexpr (initialisable<T, AnyField>(std::make_index_sequence<Count>{})) {
    if constexpr (Count == most_fields_checked || !initialisable<T, AnyField>(std::make_index_sequence<Count + 1>{})) {
      constexpr std::make_index_sequence<Count> fields;
      return initialisable<T, AcceptedField<Rule, Open...>>(fields) &&
             (nothrow_initialisable<T, JudgedField<Rule, Open...>>(fields) ||
              !nothrow_initialisable<T, AnyField>(fields));
    } else {
      return fields_hold<Rule, T, Count + 1, Open...>();
    }
  } else if constexpr (Count == most_fields_checked) {
    return Rule::accepts_reference_fields;  // nothing else refuses every number of initialisers
  } else {
    return fields_hold<Rule, T, Count + 1, Open...>();
  }
}

template <class Rule, class T, class... Open>
consteval bool holds_throughout() {
  using Plain = std::remove_cv_t<std::remove_all_extents_t<T>>;
  if constexpr ((std::is_same_v<Plain, Open> || ...)) {
    return true;
  } else if constexpr (constexpr Verdict verdict = Rule::template verdict<Plain>(); verdict != Verdict::ask_parts) {
    return verdict == Verdict::yes;
  } else if constexpr (requires { typename KnownParts<Plain>::type; }) {
    return []<class... Parts>(TypeList<Parts...>) {
      return (holds_throughout<Rule, Parts, Plain, Open...>() && ...);
    }(typename KnownParts<Plain>::type{});
  } else if constexpr (std::is_class_v<Plain> && std::is_aggregate_v<Plain>) {
    return fields_hold<Rule, Plain, 0, Plain, Open...>();
  } else {
    return true;
  }
}

template <class T>
inline constexpr bool is_promise = false;

struct CopyRule {
  static constexpr bool accepts_reference_fields = true;

  template <class T>
  static consteval Verdict verdict() {
    if (!std::is_copy_constructible_v<T>) return Verdict::no;
    return std::is_trivially_copy_constructible_v<T> || is_promise<T> ? Verdict::yes : Verdict::ask_parts;
  }
};

// Unlike std::copy_constructible, this is false for std::vector<std::unique_ptr<T>>.
template <class T>
concept Copyable = holds_throughout<CopyRule, T>();

}  // namespace rondo::detail
