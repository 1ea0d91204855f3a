#include <algorithm>
#include <rondo/detail/unread_bytes.hpp>

namespace rondo::detail {

const char* Record::operation() const noexcept {
  switch (kind) {
    case Kind::line: return "read_line";
    case Kind::delimited: return "read_until";
    case Kind::exact: return "read_exactly";
    default: return "read";
  }
}

std::string& UnreadBytes::buffer() noexcept {
  if (start_ > size()) bytes_.erase(0, std::exchange(start_, 0));
  return bytes_;
}

void UnreadBytes::clear() noexcept {
  std::string().swap(bytes_);
  start_ = 0;
}

UnreadBytes::Match UnreadBytes::find_other(Record& record, bool has_ended) const noexcept {
  using enum Match::Kind;
  const std::string_view unread = view();
  if (record.kind == Record::Kind::any) {
    return {!unread.empty() ? whole : has_ended ? end : incomplete, unread.size(), unread.size()};
  }
  if (record.kind == Record::Kind::exact) {
    return {unread.size() >= record.size ? whole : has_ended ? cut_short : incomplete, record.size, record.size};
  }

  if (record.delimiter.empty()) return {no_delimiter};
  const std::size_t at = unread.find(record.delimiter, record.searched);
  return at != std::string_view::npos ? within_limit(record, at, at + record.delimiter.size())
                                      : match_without_delimiter(record, has_ended);
}

UnreadBytes::Match UnreadBytes::match_without_delimiter(Record& record, bool has_ended) const noexcept {
  using enum Match::Kind;
  const std::string_view unread = view();
  if (has_ended) return unread.empty() ? Match{end} : within_limit(record, unread.size(), unread.size());
  const bool is_line = record.kind == Record::Kind::line;
  // The last bytes may turn out to begin the delimiter.
  const std::size_t undecided = is_line ? (unread.ends_with('\r') ? 1 : 0) : record.delimiter.size() - 1;
  record.searched = unread.size() - std::min(undecided, unread.size());
  return {record.searched > record.size ? too_long : incomplete};
}

std::exception_ptr UnreadBytes::failure(const Record& record, const Match& match, LazyText subject) const noexcept {
  if (match.kind == Match::Kind::no_delimiter) {
    return make_failure(std::errc::invalid_argument, [&] { return subject.text() + ": the delimiter is empty"; });
  }
  if (match.kind == Match::Kind::cut_short) {
    return make_failure(errc::closed, [&] {
      return subject.text() + ": the input ended after " + std::to_string(size()) + " of " +
             std::to_string(record.size) + " bytes";
    });
  }
  return make_failure(std::errc::message_size, [&] {
    return subject.text() + (record.kind == Record::Kind::line ? ": a line" : ": a record") +
           " is longer than the limit of " + std::to_string(record.size) + " bytes";
  });
}

std::string UnreadBytes::take(std::size_t length, std::size_t consumed) {
  if (start_ == 0 && consumed == bytes_.size() && length >= bytes_.capacity() / 2) {
    bytes_.resize(length);
    return std::exchange(bytes_, {});
  }
  std::string taken(bytes_.data() + start_, length);
  start_ += consumed;
  if (empty()) clear();
  return taken;
}

}  // namespace rondo::detail
