#include "cache/directives.hpp"

#include "util/source_text.hpp"

namespace torchmend {
namespace {

constexpr int kDeepestMacro = 8;

Strings parameters_of(std::string_view definition) {
  const auto rest = definition.substr(leading_identifier(definition).size());
  if (!starts_with(rest, "(")) return {};
  return split(replace_all(before(rest, ")"), "...", " __VA_ARGS__"), "(, \t");
}

// The first argument of each call of `macro`, other than at the start of a definition.
Strings arguments_of(std::string_view line, std::string_view macro) {
  Strings arguments;
  for (const auto at : find_identifier(line, macro)) {
    auto rest = trim(line.substr(at + macro.size()));
    if (at == 0 || !starts_with(rest, "(")) continue;
    rest = trim(rest.substr(1));
    const auto end = starts_with_any(rest, {"\"", "<"}) ? rest.find_first_of("\">", 1) + 1
                                                        : rest.find_first_of(",)");
    arguments.emplace_back(trim(rest.substr(0, end)));
  }
  return arguments;
}

}  // namespace

Directives::Directives(std::string_view source) {
  for (const auto& raw : logical_lines(source)) {
    const auto line = trim(raw);
    const bool is_directive = starts_with_any(line, {"#", "%:"});
    const auto rest = is_directive ? trim(line.substr(line[0] == '#' ? 1 : 2)) : "";
    const auto keyword = leading_identifier(rest);
    const std::string operand(trim(rest.substr(keyword.size())));
    if (is_one_of(keyword, {"include", "include_next", "import", "embed"})) {
      includes.push_back(operand);
      continue;
    }
    if (keyword == "define") definitions.push_back(operand);
    if (keyword == "if" || keyword == "elif") conditions.push_back(" " + operand);
    if (keyword == "line" || leading_number(keyword)) {
      line_files.emplace_back(before(after(operand, "\""), "\""));
    }
    may_embed_files |= contains_any(lowercase(line), {"incbin", ".include ", ".include\\",
                                                      ".include\"", ".include\t", ".inc\""});
    uses_time_of_build |= contains_any(line, {"__DATE__", "__TIME__", "__TIMESTAMP__"});
  }
}

void HeaderMacros::define(std::string_view definition) {
  const auto name = leading_identifier(definition);
  const auto rest = definition.substr(name.size());
  if (!starts_with(rest, "(")) {
    bodies_.emplace(name, trim(rest));
    if (has(testers_, trim(rest))) add_once(testers_, name);
    return;
  }
  with_parameters_.emplace_back(definition);
  // A macro may pass its argument on to one that is defined later.
  // NOLINTNEXTLINE(modernize-loop-convert): the list grows inside the loop
  for (std::size_t known = 0; known < testers_.size(); ++known) {
    const auto tester = testers_[known];
    const bool is_new = tester == name;
    for (auto i = is_new ? 0 : with_parameters_.size() - 1; i < with_parameters_.size(); ++i) {
      for (const auto& argument : arguments_of(with_parameters_[i], tester)) {
        if (has(parameters_of(with_parameters_[i]), argument)) {
          add_once(testers_, leading_identifier(with_parameters_[i]));
        }
      }
    }
  }
}

std::optional<HeaderNames> HeaderMacros::resolve(std::string_view operand, int depth) const {
  if (starts_with_any(operand, {"\"", "<"})) {
    const bool is_quoted = operand[0] == '"';
    const std::string name(before(operand.substr(1), is_quoted ? "\"" : ">"));
    // Inside a macro, the words between angle brackets are expanded too.
    for (const auto& word : depth > 0 && !is_quoted ? split(name, "/.") : Strings{}) {
      if (bodies_.count(word) > 0) return std::nullopt;
    }
    return HeaderNames{{name, is_quoted}};
  }
  if (leading_identifier(operand) != operand || depth > kDeepestMacro) return std::nullopt;
  HeaderNames names;
  const auto [first, last] = bodies_.equal_range(std::string(operand));
  for (auto body = first; body != last; ++body) {
    const auto more = resolve(body->second, depth + 1);
    if (!more) return std::nullopt;
    append(names, *more);
  }
  return names;
}

Strings HeaderMacros::tested_operands(const Directives& file) const {
  Strings operands;
  for (const auto* lines : {&file.conditions, &file.definitions}) {
    for (const auto& line : *lines) {
      for (const auto& tester : testers_) {
        for (const auto& argument : arguments_of(line, tester)) {
          // A macro that passes on its first argument unchanged is in testers_ itself. Any other
          // use of a parameter is returned as "NAME(...)", which resolve() reports as unknown.
          const auto parameters = parameters_of(line);
          const auto is_used = [&](const auto& name) {
            return !find_identifier(argument, name).empty();
          };
          if (starts_with(argument, "\"") ||
              std::none_of(parameters.begin(), parameters.end(), is_used)) {
            operands.push_back(argument);
          } else if (argument != parameters.front()) {
            operands.push_back(leading_identifier(line) + "(...)");
          }
        }
      }
    }
  }
  return operands;
}

}  // namespace torchmend
