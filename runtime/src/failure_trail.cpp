// An exception travels as a bare exception_ptr, through users' code too, and has no room for a trail. So trails are
// kept by the exception's address, and the exception's destructor is replaced with one that drops its trail first.
#include <pthread.h>
#include <unwind.h>

#include <algorithm>
#include <array>
#include <map>
#include <mutex>
#include <rondo/detail/failure_trail.hpp>
#include <rondo/detail/no_destructor.hpp>
#include <rondo/error.hpp>

namespace rondo::detail {
namespace {

constexpr std::size_t longest_trail = 64;

using ExceptionDestructor = void (*)(void*);

// The end of what lies before a thrown object, by section 2.2.1 of the Itanium C++ ABI's exception handling.
struct ExceptionHeader {
  const std::type_info* type;
  ExceptionDestructor destructor;  // null if there is nothing to do
  std::array<void*, 3> handlers_and_next;
  std::array<int, 2> counts;
  std::array<void*, 4> cached_by_the_personality;
  _Unwind_Exception unwinding;
};

struct Trails {
  struct Record {
    ExceptionDestructor own_destructor = nullptr;
    FailureTrail trail;
    bool is_kept = true;
  };

  std::mutex mutex;  // also for the headers' destructors
  std::map<void*, Record> records;
};

Trails& trails() {
  static NoDestructor<Trails> instance;
  return instance.value;
}

[[gnu::constructor]] void guard_trails_across_forks() {
  constexpr auto unlock = [] { trails().mutex.unlock(); };
  pthread_atfork([] { trails().mutex.lock(); }, unlock, unlock);
}

void* thrown_object(const std::exception_ptr& failure) noexcept {
  static_assert(sizeof(failure) == sizeof(void*));
  return *reinterpret_cast<void* const*>(&failure);  // libstdc++'s only member
}

void destroy_with_trail(void* object) {
  std::unique_lock lock(trails().mutex);
  const auto record = trails().records.extract(object);
  lock.unlock();  // the destructor may drop a nested exception
  if (record.mapped().own_destructor != nullptr) record.mapped().own_destructor(object);
}

// With the mutex.
Trails::Record& record_of(const std::exception_ptr& failure) {
  void* object = thrown_object(failure);
  const auto [place, is_new] = trails().records.try_emplace(object);
  ExceptionHeader& header = *(static_cast<ExceptionHeader*>(object) - 1);
  if (is_new) place->second.own_destructor = std::exchange(header.destructor, &destroy_with_trail);
  return place->second;
}

}  // namespace

void add_to_trail(const std::exception_ptr& failure, TrailEntry entry) noexcept try {
  if (entry.site.line() == 0 || failure == lack_of_memory()) return;
  const std::scoped_lock lock(trails().mutex);
  auto& [own_destructor, trail, is_kept] = record_of(failure);
  const auto is_same = [&](const TrailEntry& other) {
    return other.kind == entry.kind && other.site.line() == entry.site.line() &&
           other.site.file_name() == entry.site.file_name();
  };
  if (!is_kept || std::ranges::any_of(trail.entries, is_same)) return;
  trail.is_cut_short = trail.entries.size() == longest_trail;
  if (!trail.is_cut_short) trail.entries.push_back(entry);
} catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): the failure itself goes on
}

void keep_no_trail(const std::exception_ptr& failure) {
  const std::scoped_lock lock(trails().mutex);
  record_of(failure).is_kept = false;
}

FailureTrail trail_of(const std::exception_ptr& failure) {
  const std::scoped_lock lock(trails().mutex);
  const auto found = trails().records.find(thrown_object(failure));
  return found != trails().records.end() ? found->second.trail : FailureTrail();
}

}  // namespace rondo::detail
