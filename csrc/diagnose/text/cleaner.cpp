#include "diagnose/text/cleaner.hpp"

#include "diagnose/text/escapes.hpp"
#include "diagnose/text/prefixes.hpp"
#include "diagnose/text/reprs.hpp"
#include "diagnose/text/snippet.hpp"
#include "diagnose/text/wrapping.hpp"
#include "util/text.hpp"

namespace torchmend::logs {
namespace {

constexpr std::size_t kBlockSize = std::size_t{64} << 10U;

}  // namespace

void Cleaner::feed(std::string_view piece) {
  while (!piece.empty()) {
    const auto taken = piece.substr(0, kBlockSize - pending_.size());
    pending_ += taken;
    piece.remove_prefix(taken.size());
    if (pending_.size() < kBlockSize) return;
    const auto last_line_end = std::string_view(pending_).substr(kBlockSize / 2).rfind('\n');
    const auto size =
        last_line_end == std::string_view::npos ? kBlockSize : kBlockSize / 2 + last_line_end + 1;
    clean(std::string_view(pending_).substr(0, size));
    pending_.erase(0, size);
  }
}

void Cleaner::finish() {
  clean(pending_);
  pending_.clear();
}

void Cleaner::clean(std::string_view block) {
  // A notebook's JSON may hold a repr in turn.
  std::string decoded;
  for (int depth = 0; depth < 2; ++depth) {
    auto text = without_reprs(block);
    if (!text) break;
    block = decoded = std::move(*text);
  }
  std::string plain;
  if (has_escapes(block)) block = plain = without_escapes(block);
  std::string joined;
  if (const auto width = undo_wrapping_ ? wrap_width(block) : 0; width > 0) {
    block = joined = unwrapped(block, width);
  }
  clean_.clear();
  while (!block.empty()) {
    const auto line = block.substr(0, std::min(block.find('\n'), block.size() - 1) + 1);
    block.remove_prefix(line.size());
    auto prefix = inside_line_ ? 0 : prefix_size(line);
    // A caret must stay under its place in the line of code above it.
    if (prefix > last_prefix_ && is_caret_row(line.substr(prefix)) &&
        trim(line.substr(last_prefix_, prefix - last_prefix_)).empty()) {
      prefix = last_prefix_;
    }
    // A notice names a cause that was mended, and may quote its error.
    const bool is_notice = starts_with(trim(line.substr(prefix)), "torchmend: repaired [");
    if (!is_notice) clean_ += line.substr(prefix);
    last_prefix_ = prefix;
    inside_line_ = line.back() != '\n';
  }
  sink_(clean_);
}

}  // namespace torchmend::logs
