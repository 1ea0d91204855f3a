#include <algorithm>
#include <map>
#include <ranges>
#include <rondo/perf/suspended.hpp>

#include "loop_record.hpp"
#include "text.hpp"

namespace rondo::perf {

std::vector<Suspended> suspended() {
  std::map<std::pair<std::string_view, std::uint_least32_t>, Suspended> by_line;
  detail::LoopRecord::require("suspended").view.inspect(detail::QueueKind::coroutines, [&](const detail::Waiting& one) {
    Suspended& place = by_line[{one.site.file_name(), one.site.line()}];
    place = {.site = one.site, .count = place.count + 1};
    return true;
  });
  auto places = by_line | std::views::values | std::ranges::to<std::vector>();
  std::ranges::stable_sort(places, std::greater(), &Suspended::count);
  return places;
}

std::string to_string(const std::vector<Suspended>& places) {
  std::string text = places.empty() ? "no coroutine is waiting\n" : "";
  for (const auto& [site, count] : places) {
    text += std::to_string(count) + " waiting at " + detail::on_one_line(detail::to_string(site)) + '\n';
  }
  return text;
}

}  // namespace rondo::perf
