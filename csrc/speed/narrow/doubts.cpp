#include "speed/narrow/doubts.hpp"

#include "util/text.hpp"

namespace torchmend {
namespace {

// Coroutines call members that they do not name, and preprocessing moves columns.
constexpr std::string_view kDoubtfulWords[] = {"co_await", "co_yield", "co_return",
                                               "source_location", "__builtin_COLUMN"};

}  // namespace

void refuse_doubtful(const Unit& unit) {
  const auto& tokens = unit.tokens;
  for (Index at = 0; at < tokens.size(); ++at) {
    if (tokens[at].origin == Origin::user && has(kDoubtfulWords, tokens.text(at))) {
      throw NeedsFullHeaders("it uses " + std::string(tokens.text(at)));
    }
  }
  // An explicit instantiation compiles every member, named or not.
  std::vector<bool> is_trimmed(tokens.name_count());
  for (const auto& piece : unit.outline.pieces) {
    if (!piece.members.empty()) is_trimmed[piece.name] = true;
    const bool may_be_class = piece.shape == Shape::type || piece.shape == Shape::unknown;
    if (may_be_class && tokens.text(piece.whole.begin) == "template" &&
        tokens.text(piece.whole.begin + 1) != "<" &&
        (piece.name == kNoName || is_trimmed[piece.name])) {
      throw NeedsFullHeaders("it instantiates a whole class of a library");
    }
  }
}

bool would_be_hidden(Unit& unit, const Flags& moved, const Flags& fixed) {
  const auto& pieces = unit.outline.pieces;
  std::vector<std::vector<Index>> firsts(unit.tokens.name_count());  // of a name in each namespace
  for (Index index = 0; index < pieces.size(); ++index) {
    const auto& piece = pieces[index];
    if (piece.is_member() || piece.name == kNoName ||
        (!piece.qualifiers.empty() && piece.shape != Shape::import))
      continue;
    auto& known = firsts[piece.name];
    const auto is_beside = [&](Index other) { return pieces[other].space == piece.space; };
    if (std::none_of(known.begin(), known.end(), is_beside)) known.push_back(index);
  }
  bool is_hidden = false;
  const auto check = [&](const Mention& mention) {
    if (mention.searched == nullptr) return;
    bool was_found = false;
    for (const auto index : firsts[unit.tokens[mention.at].name]) {
      if (!(*mention.searched)[pieces[index].space]) continue;
      const bool is_later = pieces[index].whole.begin > mention.at;
      is_hidden = is_hidden ||
                  (was_found && is_later && fixed[index] && pieces[index].shape != Shape::import);
      was_found = was_found || !is_later;
    }
  };
  for (Index index = 0; index < pieces.size(); ++index) {
    if (moved[index]) unit.mentions.read(pieces[index], pieces[index].whole.end, check);
  }
  return is_hidden;
}

}  // namespace torchmend
