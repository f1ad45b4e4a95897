#include "speed/prefix_analysis.hpp"

#include "model/depfile.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

constexpr std::string_view kAgain = "torchmend_reads_it_again";

// Each macro's name, and the rest of its #define line.
using Macros = std::map<std::string, std::string>;

// Follows the directives that `-dD` leaves in the preprocessor's output.
class MacroLog {
 public:
  // False for a line that is not about a macro.
  bool replay(std::string_view line) {
    if (starts_with(line, "# ")) file_ = before(after(line, "\""), "\"");
    if (!starts_with_any(line, {"#define ", "#undef "})) return false;
    const auto rest = after(line, " ");
    const std::string name(rest.substr(0, rest.find_first_of(" (")));
    for (auto* macros : {&current, starts_with(file_, "<") ? &preset : &current}) {
      macros->erase(name);
      if (starts_with(line, "#define ")) macros->emplace(name, rest);
    }
    return true;
  }

  Macros preset;  // by the compiler and its flags
  Macros current;

 private:
  std::string_view file_;
};

// gcc does not carry these over from a precompiled header to the code after it.
bool leaves_pragma_in_force(const Tokens& tokens) {
  int open = 0;
  for (const auto line : tokens.directives()) {
    const auto pragma = starts_with(line, "#pragma ") ? trim(after(line, " ")) : "";
    if (!starts_with_any(pragma, {"pack", "GCC visibility", "GCC push_options", "GCC pop_options",
                                  "GCC target", "GCC optimize", "STDC", "redefine_extname"}))
      continue;
    if (contains_any(pragma, {"(push", " push"})) {
      ++open;
    } else if (contains_any(pragma, {"(pop", " pop"})) {
      --open;
    } else if (open == 0) {
      return true;
    }
  }
  return open != 0;
}

// False if the headers cannot be precompiled.
bool read_output(std::string_view output, PrefixAnalysis& analysis, MacroLog& log) {
  const Tokens tokens(output, [](std::string_view) { return Origin::user; });
  const auto marker = tokens.size() - 1;
  if (tokens.text(marker) != kAgain || leaves_pragma_in_force(tokens)) return false;
  const std::size_t again = tokens[marker].offset;
  for (Index at = 0; at < tokens.size(); ++at) {
    if (tokens.is_word(at)) analysis.identifiers.add_word(tokens.text(at));  // pasted ones too
  }
  std::optional<Macros> after_first;
  for (const auto line : tokens.directives()) {
    const auto offset = static_cast<std::size_t>(line.data() - output.data());
    if (offset > again && !after_first) after_first = log.current;
    const bool is_include = starts_with_any(line, {"#include", "#import"});
    if (is_include) analysis.identifiers.add_header_names(line);
    if (!is_include && !log.replay(line) && offset > again && starts_with(line, "#pragma") &&
        !contains(line, " diagnostic ")) {
      return false;
    }
  }
  return !after_first || *after_first == log.current;
}

}  // namespace

Strings command_with(const Compilation& compilation, const Prefix& items) {
  return compilation.bare({"-D", "-U", "-I", "-iquote", "-isystem", "-include"}) + flags_of(items);
}

std::optional<PrefixAnalysis> analyse_prefix(const Compilation& compilation, const Prefix& prefix) {
  auto& system = compilation.machine.system;
  const auto& directory = compilation.plan.directory;
  const auto header = compilation.file("prefix.h");
  const auto output = compilation.file("prefix.ii");
  system.write(header, header_of(prefix) + std::string(kAgain) + "\n" + header_of(prefix));
  PrefixAnalysis analysis{system.wall_clock()};
  const Strings words{"-E", "-dD", "-dI",  "-MD", "-MF", output + ".d",
                      "-x", "c++", header, "-o",  output};
  if (compilation.run(command_with(compilation, prefix) + words).status != 0) return std::nullopt;

  MacroLog log;
  const auto text = system.read(output).value_or("");
  if (!read_output(text, analysis, log)) return std::nullopt;
  for (const auto& file : read_depfile(system.read(output + ".d").value_or(""))) {
    if (file == header) continue;
    analysis.files.push_back(file);
    analysis.identifiers.add_source(system.read(path::join(directory, file)).value_or(""));
  }
  // Inside a precompiled header, these would describe that header and not the user's file.
  for (const auto* name : {"__BASE_FILE__", "__INCLUDE_LEVEL__"}) {
    if (analysis.identifiers.has_word(name)) return std::nullopt;
  }
  for (const auto& item : prefix) {
    if (item.kind == PrefixItem::Kind::flag) log.preset.erase(item.subject);
  }
  for (const auto& macro : log.preset) analysis.identifiers.add_source(macro.second);
  // A macro that affects the headers may expand to other macros, so this repeats until none is new.
  for (std::size_t known = 0;; known = analysis.noticed.size()) {
    const auto noticed = analysis.identifiers.noticed(system, directory, prefix);
    if (!noticed) return std::nullopt;
    analysis.noticed = *noticed;
    if (noticed->size() == known) return analysis;
    for (const auto& item : *noticed) {
      if (item.kind != PrefixItem::Kind::folder) analysis.identifiers.add_source(item.text);
    }
  }
}

}  // namespace torchmend
