// What the standard library's classes store. They are known by their names in libstdc++, since including every header
// would slow each program's build. One that is not listed is taken to borrow, so a new one is refused, not trusted.
#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <initializer_list>
#include <string_view>
#include <type_traits>

namespace rondo::detail {

template <class T>
consteval std::string_view signature_with() {
  return {__PRETTY_FUNCTION__, sizeof(__PRETTY_FUNCTION__) - 1};
}

// T as the compiler spells it, such as "std::__cxx11::list<int>".
template <class T>
consteval std::string_view spelling_of() {
  constexpr std::string_view sample = signature_with<void>();
  constexpr std::size_t before = sample.rfind("void");
  constexpr std::size_t around = sample.size() - std::string_view("void").size();
  const std::string_view signature = signature_with<T>();
  return signature.substr(before, signature.size() - around);
}

enum class Storage : std::uint8_t {
  not_standard,
  nothing,
  owns,     // what its template arguments name, and plain values
  hides,    // a value whose type it has erased
  borrows,  // something that lives elsewhere
};

consteval bool is_one_of(std::string_view name, std::initializer_list<std::string_view> names) {
  for (const std::string_view other : names) {
    if (name == other) return true;
  }
  return false;
}

// `name` has no namespace and no template arguments.
consteval bool names_an_owner(std::string_view name) {
  // clang-format off
  return is_one_of(name, {"basic_string", "vector", "optional", "pair", "tuple", "variant", "unique_ptr", "array"}) ||
         is_one_of(name, {"shared_ptr", "weak_ptr", "enable_shared_from_this", "indirect", "polymorphic", "unexpected",
                          "expected", "exception_ptr", "nested_exception", "error_code", "error_condition"}) ||
         name.ends_with("map") || name.ends_with("set") || name.ends_with("list") || name.ends_with("queue") ||
         is_one_of(name, {"deque", "stack", "inplace_vector", "_Node_handle", "scoped_allocator_adaptor"}) ||
         // bind, bind_front and bind_back, not_fn, mem_fn, and range adaptors that still wait for their range
         is_one_of(name, {"_Bind", "_Bind_result", "_Binder", "_Not_fn", "_Mem_fn", "_Partial", "_Pipe"}) ||
         name.starts_with("stop_") || name.starts_with("condition_variable") || name.ends_with("mutex") ||
         is_one_of(name, {"atomic", "atomic_flag", "once_flag", "latch", "barrier", "counting_semaphore", "thread",
                          "jthread", "id", "promise", "future", "shared_future"}) ||
         name.ends_with("_engine") || name.ends_with("_distribution") || name.ends_with("_ordering") ||
         is_one_of(name, {"random_device", "seed_seq", "complex", "valarray", "slice", "gslice", "basic_vec",
                          "basic_mask", "extents"}) ||
         name.ends_with("fstream") || name.ends_with("stringstream") ||
         // The last four are the bases by which a unique_ptr holds a stream.
         is_one_of(name, {"basic_filebuf", "basic_stringbuf", "fpos", "basic_istream", "basic_ostream",
                          "basic_iostream", "basic_streambuf"}) ||
         is_one_of(name, {"path", "directory_entry", "file_status", "locale", "text_encoding", "basic_regex",
                          "regex_traits", "source_location", "type_index", "basic_stacktrace", "stacktrace_entry"});
  // clang-format on
}

consteval Storage storage_by_spelling(std::string_view spelling) {
  if (!spelling.starts_with("std::")) return Storage::not_standard;
  const std::string_view qualified = spelling.substr(0, spelling.find('<'));
  const std::string_view name = qualified.substr(qualified.rfind(':') + 1);

  // A member of a template, such as bitset<8>::reference.
  if (qualified.size() != spelling.size() && !spelling.ends_with('>')) {
    return spelling.ends_with("::param_type") || spelling.ends_with("::value_compare") ? Storage::owns
                                                                                       : Storage::borrows;
  }
  if (name == "initializer_list") return Storage::borrows;
  if (names_an_owner(name) || (qualified.starts_with("std::chrono::") && name != "_Parse")) return Storage::owns;
  return is_one_of(name, {"function", "move_only_function", "copyable_function", "packaged_task", "any"})
             ? Storage::hides
             : Storage::borrows;
}

template <class T>
consteval Storage find_storage() {
  if constexpr (!std::is_class_v<T>) {
    return Storage::not_standard;
  } else {
    const Storage storage = storage_by_spelling(spelling_of<T>());
    if (storage != Storage::borrows) return storage;
    if (std::is_empty_v<T>) return Storage::nothing;
    return std::is_base_of_v<std::exception, T> ? Storage::owns : Storage::borrows;
  }
}

// T is complete, and neither const nor volatile.
template <class T>
inline constexpr Storage storage_of = find_storage<T>();

}  // namespace rondo::detail
