#include "exchange.hpp"

#include "text.hpp"

namespace rondo {
namespace detail {
namespace {

const http::Header* find_header(std::span<const http::Header> headers, std::string_view name) noexcept {
  const auto found = std::ranges::find_if(headers, [&](const auto& header) { return same_letters(header.name, name); });
  return found != headers.end() ? &*found : nullptr;
}

}  // namespace

void Exchange::own_head(std::string_view head) {
  head_.assign(head);
  const auto move_over = [&](std::string_view& view) {
    view = {head_.data() + (view.data() - head.data()), view.size()};
  };
  move_over(method_);
  move_over(target_);
  for (http::Header& header : headers_) {
    move_over(header.name);
    move_over(header.value);
  }
}

void Exchange::stop() noexcept {
  is_stopped_ = true;
  if (stop_) stop_->request_stop();
}

void Exchange::reset() noexcept {
  constexpr std::size_t most_kept = 4096;
  if (head_.capacity() > most_kept) {
    std::string().swap(head_);
    std::vector<http::Header>().swap(headers_);
  }
  if (body_.capacity() > most_kept) std::string().swap(body_);
  headers_.clear();
  body_.clear();
  stop_.reset();
  response.reset();
  is_stopped_ = is_http10 = keeps_alive = expects_continue = false;
  method_ = target_ = {};
}

Ref<Exchange> HttpService::take_exchange() {
  if (spare_exchanges_.empty()) return make_ref<Exchange>();
  Ref<Exchange> exchange = std::move(spare_exchanges_.back());
  spare_exchanges_.pop_back();
  return exchange;
}

void HttpService::recycle(Ref<Exchange> exchange) {
  constexpr std::size_t most_spares = 64;
  if (exchange->shared() || spare_exchanges_.size() == most_spares) return;
  exchange->reset();
  spare_exchanges_.push_back(std::move(exchange));
}

}  // namespace detail

namespace http {

std::string_view Request::header(std::string_view name) const noexcept {
  const Header* found = detail::find_header(headers_, name);
  return found != nullptr ? found->value : std::string_view();
}

bool Request::has_header(std::string_view name) const noexcept {
  return detail::find_header(headers_, name) != nullptr;
}

std::stop_token Request::stop_token() const {
  if (!stop_) {
    stop_.emplace();
    if (is_stopped_) stop_->request_stop();
  }
  return stop_->get_token();
}

}  // namespace http
}  // namespace rondo
