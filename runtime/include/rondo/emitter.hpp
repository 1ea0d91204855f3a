// Node's EventEmitter, for one kind of event.
//
// A listener may add or remove listeners, emit again, or destroy the emitter. So emit() holds the list that it goes
// through, and a list that is held is copied before a change.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <rondo/detail/callback.hpp>
#include <rondo/detail/ref.hpp>
#include <rondo/promise.hpp>
#include <utility>
#include <vector>

namespace rondo {

enum class ListenerId : std::uint64_t {};

template <class... Args>
class Emitter {
 public:
  using bound_to_loop = std::true_type;

  Emitter() = default;
  Emitter(Emitter&&) noexcept = default;
  Emitter& operator=(Emitter&&) noexcept = default;

  template <std::invocable<const Args&...> F>
  ListenerId on(F&& listener) {
    return add(detail::as_storable<const Args&...>(std::forward<F>(listener)), false);
  }

  template <std::invocable<const Args&...> F>
  ListenerId once(F&& listener) {
    return add(detail::as_storable<const Args&...>(std::forward<F>(listener)), true);
  }

  // False if there is no such listener.
  bool off(ListenerId id) { return shared_ && shared_->remove(id); }

  [[nodiscard]] std::size_t listener_count() const noexcept { return shared_ ? shared_->list->listeners.size() : 0; }

  // Calls, now and in order, the listeners that there were when it began. False if there were none.
  // What a listener throws goes to the caller, and the later ones are not called.
  bool emit(const Args&... args) const {
    if (listener_count() == 0) return false;
    const detail::Ref<Shared> shared = shared_;
    const detail::Ref<ListenerList> list = shared->list;
    for (const auto& listener : list->listeners) {
      if (listener->once) {
        if (listener->called) continue;
        shared->remove(listener->id);
        listener->called = true;
      }
      listener->callback(args...);
    }
    return true;
  }

 private:
  using Function = detail::Callback<void(const Args&...)>;

  struct Listener : detail::Counted {
    Listener(Function function, ListenerId number, bool only_once)
        : callback(std::move(function)), id(number), once(only_once) {}
    Function callback;
    ListenerId id;
    bool once;
    bool called = false;  // an outer emit() may still have it on its list
  };

  // In order of id.
  struct ListenerList : detail::Counted {
    std::vector<detail::Ref<Listener>> listeners;
  };

  struct Shared : detail::Counted {
    std::vector<detail::Ref<Listener>>& editable() {
      if (list->shared()) {
        auto copy = detail::make_ref<ListenerList>();
        copy->listeners = list->listeners;
        list = std::move(copy);
      }
      return list->listeners;
    }

    bool remove(ListenerId id) {
      auto& listeners = editable();
      const auto found = std::ranges::lower_bound(listeners, id, {}, [](const auto& listener) { return listener->id; });
      if (found == listeners.end() || (*found)->id != id) return false;
      const detail::Ref<Listener> removed = std::move(*found);  // its destructor may use the emitter
      listeners.erase(found);
      return true;
    }

    detail::Ref<ListenerList> list = detail::make_ref<ListenerList>();
    std::uint64_t last_id = 0;
  };

  ListenerId add(Function function, bool only_once) {
    if (!shared_) shared_ = detail::make_ref<Shared>();
    const ListenerId id{++shared_->last_id};
    shared_->editable().push_back(detail::make_ref<Listener>(std::move(function), id, only_once));
    return id;
  }

  detail::Ref<Shared> shared_;
};

}  // namespace rondo
