#include <algorithm>
#include <rondo/context.hpp>

namespace rondo::detail {

void ContextMicrotask::act_in_context(Microtask& microtask, Disposition disposition) noexcept {
  auto& self = static_cast<ContextMicrotask&>(microtask);
  const auto context = Ref<LocalContext>::adopt(self.context_);
  const ContextScope scope(context);
  self.own_action_(self, disposition);
}

Ref<LocalContext> ContextKey::context_with(std::shared_ptr<const void> value) const {
  static constinit Atomic<std::uint64_t> numbers{0};
  if (std::uint64_t none = 0; number_.load() == none) number_.compare_exchange_strong(none, numbers.fetch_add(1) + 1);
  const std::uint64_t key = number_.load();

  std::vector<ContextValue> values{{.key = key, .value = std::move(value)}};
  if (current_context != nullptr) {
    std::ranges::copy_if(*current_context->values, std::back_inserter(values),
                         [key](const ContextValue& other) { return other.key != key; });
  }
  return make_ref<LocalContext>(std::make_shared<const std::vector<ContextValue>>(std::move(values)));
}

const void* ContextKey::current_value() const noexcept {
  if (current_context == nullptr) return nullptr;
  const auto& values = *current_context->values;
  const auto found = std::ranges::find(values, number_.load(), &ContextValue::key);
  return found != values.end() ? found->value.get() : nullptr;
}

}  // namespace rondo::detail
