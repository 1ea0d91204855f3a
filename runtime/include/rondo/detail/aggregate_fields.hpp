// Applies a rule of type_parts.hpp to the fields of an aggregate, without reflection.
#pragma once

#include <cstddef>
#include <utility>

namespace rondo::detail {

template <class Rule, class T, class... Open>
consteval bool holds_throughout();

// C++23 cannot list an aggregate's fields, but it can try to initialise them: first from objects that convert to
// anything, to count them, then from objects that convert only to what the rule accepts.
// They cannot be copied, so that a field like std::any does not simply store them.
struct AnyField {
  AnyField() = default;
  AnyField(const AnyField&) = delete;
  template <class Field>
  operator Field() const&&;
};

template <class Rule, class... Open>
struct AcceptedField {
  AcceptedField() = default;
  AcceptedField(const AcceptedField&) = delete;
  template <class Field>
    requires(holds_throughout<Rule, Field, Open...>())
  operator Field() const&&;
  // A reference to const looks only at this one. For any other field, `volatile` makes it the worse match.
  template <class Field>
    requires(!Rule::accepts_reference_fields)
  operator Field&() const volatile&& = delete;

 private:
  // Not deleted, or clang would go on to initialise a refused aggregate's first field instead. Not const, or it would
  // lose to the constructor of a variant or an expected that has one accepted alternative.
  template <class Field>
    requires(!holds_throughout<Rule, Field, Open...>())
  operator Field() &&;
};

template <class Probe, std::size_t>
using ProbeAt = Probe;

template <class T, class Probe, std::size_t... Index>
consteval bool initialisable(std::index_sequence<Index...> /*fields*/) {
  return requires { T{ProbeAt<Probe, Index>{}...}; };
}

inline constexpr std::size_t most_fields_checked = 64;

template <class Rule, class T, std::size_t Count, class... Open>
consteval bool fields_hold() {
  if constexpr (initialisable<T, AnyField>(std::make_index_sequence<Count>{})) {
    if constexpr (Count == most_fields_checked || !initialisable<T, AnyField>(std::make_index_sequence<Count + 1>{})) {
      return initialisable<T, AcceptedField<Rule, Open...>>(std::make_index_sequence<Count>{});
    } else {
      return fields_hold<Rule, T, Count + 1, Open...>();
    }
  } else if constexpr (Count == most_fields_checked) {
    return Rule::accepts_reference_fields;  // nothing else refuses every number of initialisers
  } else {
    return fields_hold<Rule, T, Count + 1, Open...>();
  }
}

}  // namespace rondo::detail
