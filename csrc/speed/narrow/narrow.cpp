#include "speed/narrow/narrow.hpp"

#include "speed/narrow/reach.hpp"
#include "speed/narrow/unsupported.hpp"
#include "util/text.hpp"

namespace torchmend {
namespace {

// One letter for each piece: dropped, kept, or "hollowed". A hollowed function is one that a lookup
// may find but that is unlikely to be called; its body is replaced by kTrap.
using Fates = std::string;
constexpr char kDropped = '-';
constexpr char kHollowed = 'h';
constexpr char kKept = 'K';

// The assembler refuses this, so no object can hold a function that has lost its body.
constexpr std::string_view kTrap = R"({__asm__ __volatile__(".err");__builtin_unreachable();})";

Fates fates_of(Unit& unit) {
  refuse_unsupported(unit);
  const auto used = likely_used(unit);
  const auto found = reachable(unit, used);
  Fates fates(found.size(), kDropped);
  for (std::size_t i = 0; i < fates.size(); ++i) {
    if (found[i]) fates[i] = unit.outline.pieces[i].may_lose_body && !used[i] ? kHollowed : kKept;
  }
  return fates;
}

// Appends what must survive of removed text: its line breaks, and the directives that affect later
// code.
void append_remains(const Tokens& tokens, Span span, std::string_view text, std::string& result) {
  for (auto at = span.begin; at < span.end; ++at) {
    const auto token = tokens.text(at);
    result.append(static_cast<std::size_t>(std::count(token.begin(), token.end(), '\n')), '\n');
    if (at + 1 == span.end) break;
    const auto gap_begin = tokens[at].offset + tokens[at].length;
    const auto gap = text.substr(gap_begin, tokens[at + 1].offset - gap_begin);
    result += gap.substr(0, gap.rfind('\n') + 1);
  }
}

std::string rendered(const Unit& unit, const Fates& fates, std::string_view text) {
  const auto& tokens = unit.tokens;
  std::string result;
  std::size_t copied = 0;
  for (std::size_t index = 0; index < fates.size(); ++index) {
    const auto& piece = unit.outline.pieces[index];
    const auto span = fates[index] == kHollowed ? piece.body : piece.whole;
    if (fates[index] == kKept || tokens[span.begin].offset < copied) continue;
    result += text.substr(copied, tokens[span.begin].offset - copied);
    if (fates[index] == kHollowed) result += kTrap;
    append_remains(tokens, span, text, result);
    copied = tokens[span.end - 1].offset + tokens[span.end - 1].length;
  }
  return result += text.substr(copied);
}

}  // namespace

std::string narrowed(std::string_view preprocessed, const OriginOf& origin_of) {
  Unit unit(preprocessed, origin_of);
  return rendered(unit, fates_of(unit), preprocessed);
}

}  // namespace torchmend
