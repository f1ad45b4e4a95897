#include "speed/narrow/unsupported.hpp"

#include "speed/narrow/registrations.hpp"

namespace torchmend {
namespace {

// Coroutines call members that they do not name, and preprocessing moves columns.
constexpr std::string_view kUnsupportedWords[] = {"co_await", "co_yield", "co_return",
                                                  "source_location", "__builtin_COLUMN"};

// The lines outside every #if. Only the preprocessor can tell whether the others are compiled.
std::string unconditional_code(const Strings& lines) {
  std::string code;
  int depth = 0;
  for (const auto& line : lines) {
    if (starts_with(trim(line), "#")) {
      const auto directive = trim(after(line, "#"));
      if (starts_with(directive, "if")) ++depth;
      if (starts_with(directive, "endif")) --depth;
    } else if (depth == 0) {
      code += line + "\n";
    }
  }
  return code;
}

bool instantiates_library_class(const Tokens& tokens, Index at) {
  if (tokens.text(at) != "template" || !is_one_of(tokens.text(at + 1), {"class", "struct"}) ||
      (at > 0 && tokens.text(at - 1) == "extern")) {
    return false;
  }
  const auto scope = tokens.text(at + 2) == "::" ? at + 3 : at + 2;
  return is_one_of(tokens.text(scope), {"std", "at", "c10", "torch", "pybind11", "py"}) &&
         tokens.text(scope + 1) == "::";
}

}  // namespace

void refuse_unsupported(const Unit& unit) {
  const auto& tokens = unit.tokens;
  for (Index at = 0; at < tokens.size(); ++at) {
    if (tokens[at].origin == Origin::user && has(kUnsupportedWords, tokens.text(at))) {
      throw NeedsFullHeaders("it uses " + std::string(tokens.text(at)));
    }
  }
  if (const auto name = registering_variable(tokens, unit.outline); !name.empty()) {
    throw NeedsFullHeaders("a template's static variable `" + std::string(name) +
                           "` may run code at load");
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

bool shows_unsupported_construct(const Strings& lines) {
  const auto code = unconditional_code(lines);
  try {
    const Tokens tokens(code, [](std::string_view) { return Origin::user; });
    for (Index at = 0; at < tokens.size(); ++at) {
      if (has(kUnsupportedWords, tokens.text(at)) || instantiates_library_class(tokens, at))
        return true;
    }
  } catch (const NeedsFullHeaders&) {
    return false;  // its brackets may pair up across conditions
  }
  return false;
}

}  // namespace torchmend
