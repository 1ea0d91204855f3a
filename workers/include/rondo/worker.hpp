// Workers: a thread with a loop of its own, which shares nothing and talks to its parent through a port.
#pragma once

#include <concepts>
#include <exception>
#include <memory>
#include <rondo/detail/worker_core.hpp>
#include <rondo/loop.hpp>
#include <rondo/loop_handle.hpp>
#include <rondo/port.hpp>
#include <rondo/worker_options.hpp>
#include <stop_token>
#include <tuple>
#include <type_traits>
#include <utility>

namespace rondo {

// In goes to the worker and Out comes back. It has the calls of Port<In, Out>, and is cheap to copy.
// Dropping the last copy closes the port once no listener, receive or send is left on it; the worker runs on until its
// loop is dry.
template <class In, class Out>
class Worker : public detail::PortCalls<In, Out> {
 public:
  using bound_to_loop = std::true_type;

  // An empty handle, good only for assigning to.
  Worker() = default;
  Worker(detail::Handle<detail::PortCore> port, detail::WorkerCore& worker) noexcept
      : detail::PortCalls<In, Out>(std::move(port)), worker_(worker) {}

  // Gets what ended the worker, after its last message. Without a listener the failure becomes the parent's own,
  // unless receive() comes to it.
  template <std::invocable<std::exception_ptr> F>
  void on_error(F&& listener) const {
    core("Worker::on_error").error_listeners.on(detail::in_context(std::forward<F>(listener)));
  }

  // Gets the exit code, last of all: 0 if the loop ran dry, 1 after a failure or terminate(), or what exit_loop() got.
  template <std::invocable<int> F>
  void on_exit(F&& listener) const {
    core("Worker::on_exit").add_exit_listener(detail::as_callback<int>(std::forward<F>(listener)));
  }

  Promise<int> exited(const std::stop_token& token = {}) const { return core("Worker::exited").exited(token); }

  // Ends the worker after its current callback, and stops its this_stop_token(). A message listener may await it.
  Promise<int> terminate(const std::stop_token& token = {}) const { return core("Worker::terminate").terminate(token); }

  // An unref'd worker does not keep its parent alive, and is terminated when the parent ends.
  void ref() const { core("Worker::ref").set_both_refs(true); }
  void unref() const { core("Worker::unref").set_both_refs(false); }
  [[nodiscard]] bool has_ref() const { return core("Worker::has_ref").has_ref(); }

  // The worker's loop.
  [[nodiscard]] LoopHandle handle() const { return LoopHandle(core("Worker::handle").link); }

  // Bytes in use on the worker's heap, once the worker has a moment to say.
  Promise<std::size_t> heap_size() const { return handle().call(&rondo::heap_size); }

 private:
  detail::WorkerCore& core(std::string_view operation) const {
    this->end(operation);
    return *worker_;
  }

  detail::Handle<detail::WorkerCore> worker_;
};

namespace detail {

template <class In, class Out, class F, class... Args>
class EntryOf final : public WorkerEntry {
 public:
  template <class... From>
  explicit EntryOf(From&&... from) : parts_(std::forward<From>(from)...) {}

  void call(Handle<PortCore> parent) override {
    parent_ = Port<Out, In>(std::move(parent));
    outcome_.call(*this);
  }

  auto operator()() {
    return std::apply(
        [this](F& entry, Args&... args) {
          if constexpr (std::invocable<F&, Port<Out, In>&, Args...>) {
            return std::invoke(entry, parent_, std::move(args)...);
          } else if constexpr (std::invocable<F&, Port<Out, In>&, Args&...>) {  // else start_worker has refused it
            return std::invoke(entry, parent_, args...);
          }
        },
        parts_);
  }

 private:
  std::tuple<F, Args...> parts_;
  Port<Out, In> parent_;
  MainOutcome<void> outcome_;
};

template <class F, class Parent, class... Args>
concept EntryTaking =
    std::invocable<F&, Parent&, Args...> && std::is_void_v<Awaited<std::invoke_result_t<F&, Parent&, Args...>>>;

// An entry and its caller's line, which the conversion to this takes because no default argument can follow a pack.
template <class In, class Out, class... Args>
struct SitedEntry {
  template <class F, class Entry = std::decay_t<F>>
    requires(!std::same_as<Entry, WorkerOptions> && !std::same_as<Entry, ChannelOptions>)
  SitedEntry(F&& entry, Site where = Site::current())
      : bind([entry = std::forward<F>(entry)](Args&&... args) mutable -> std::unique_ptr<WorkerEntry> {
          return std::make_unique<EntryOf<In, Out, Entry, std::decay_t<Args>...>>(std::move(entry),
                                                                                  std::forward<Args>(args)...);
        }),
        site(where) {
    static_assert(EntryTaking<Entry, Port<Out, In>, std::decay_t<Args>...> ||
                      EntryTaking<Entry, Port<Out, In>, std::decay_t<Args>&...>,
                  "rondo: the entry of a Worker<In, Out> takes (Port<Out, In>& parent, args...), with the two types "
                  "swapped, and returns void or Promise<void>");
    require_no_captures<Entry>();
  }

  Callback<std::unique_ptr<WorkerEntry>(Args&&...)> bind;
  Site site;
};

// Leaves the deduction of Args to the arguments.
template <class In, class Out, class... Args>
using EntryFor = std::type_identity_t<SitedEntry<In, Out, Args...>>;

}  // namespace detail

// Starts entry(Port<Out, In>& parent, args...) on a new thread. The entry returns void or Promise<void>, and captures
// nothing. `parent` and the arguments live as long as the worker.
template <class In, class Out, class... Args>
Worker<In, Out> start_worker(const WorkerOptions& options, detail::EntryFor<In, Out, Args...>&& entry, Args&&... args) {
  detail::require_sendable<std::decay_t<Args>...>();
  detail::require_loop("start_worker");
  (detail::require_free_to_leave(args), ...);

  auto [near, far] = detail::make_ends<In, Out>(options.capacity);
  const auto worker = detail::make_ref<detail::WorkerCore>(options, *near, std::move(far),
                                                           entry.bind(std::forward<Args>(args)...), entry.site);
  return {std::move(near), *worker};
}

template <class In, class Out, class... Args>
Worker<In, Out> start_worker(std::same_as<ChannelOptions> auto options, detail::EntryFor<In, Out, Args...>&& entry,
                             Args&&... args) {
  return start_worker<In, Out>(WorkerOptions{.capacity = options.capacity}, std::move(entry),
                               std::forward<Args>(args)...);
}

template <class In, class Out, class... Args>
Worker<In, Out> start_worker(detail::EntryFor<In, Out, Args...>&& entry, Args&&... args) {
  return start_worker<In, Out>(WorkerOptions{}, std::move(entry), std::forward<Args>(args)...);
}

}  // namespace rondo
