#include "inspect/near_match.hpp"

#include <numeric>
#include <set>

#include "diagnose/text/names.hpp"
#include "inspect/definitions.hpp"
#include "inspect/inspect.hpp"
#include "inspect/signature.hpp"
#include "model/stored.hpp"
#include "sys/elf.hpp"
#include "util/format.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

using Kind = ElfSymbol::Kind;

constexpr std::size_t kMostNeighbours = 200;
constexpr std::size_t kLongestSource = std::size_t{4} << 20U;

struct Object {
  ObjectFile file;
  std::vector<ElfSymbol> symbols;
  bool is_user = false;  // it needs the undefined symbol

  // " in op.cpp", or "" for a linked library.
  std::string where() const {
    if (file.source.empty() && !ends_with(file.path, ".o")) return "";
    return " in " + path::name(file.source.empty() ? file.path : file.source);
  }
};

struct Wanted {
  Signature signature;
  std::string where;
};

struct Match {
  std::string note;
  std::string help;
};

// From the likeliest to be what was meant.
enum class Difference { visibility, linkage, strings, parameters, instance, scope, spelling };

struct Definition {
  // An overload that other files link to, or that stands beside the use, may be meant as it is.
  bool is_doubtful = false;
  Difference difference = Difference::visibility;
  std::size_t distance = 0;
  Signature signature;
  std::string where;
  bool is_sure = false;

  auto rank() const { return std::tie(is_doubtful, difference, distance); }
};

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    auto diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const auto replaced = diagonal + (letter == b[i - 1] ? 0 : 1);
      diagonal = row[i];
      row[i] = std::min({replaced, row[i] + 1, row[i - 1] + 1});
    }
  }
  return row.back();
}

std::optional<Difference> difference_of(const Signature& wanted, const Signature& found,
                                        Kind kind) {
  const bool fits = wanted.parameters == found.parameters;
  if (contains(found.parameters, ")::")) return std::nullopt;  // a name inside a function
  if (wanted.name != found.name) {
    const bool is_near = kind == Kind::global && fits && wanted.scope == found.scope &&
                         edit_distance(lowercase(wanted.name), lowercase(found.name)) <=
                             std::min<std::size_t>(2, wanted.name.size() / 4);
    return is_near ? std::optional(Difference::spelling) : std::nullopt;
  }
  const bool is_hidden = kind == Kind::local || found.is_in_unnamed_namespace;
  if (wanted.is_mangled != found.is_mangled) {
    if (is_hidden && wanted.scope == found.scope) return Difference::visibility;
    // The inline functions of other libraries are weak, and have many common names.
    return kind == Kind::global ? std::optional(Difference::linkage) : std::nullopt;
  }
  if (wanted.scope != found.scope) {
    return fits || kind == Kind::global ? std::optional(Difference::scope) : std::nullopt;
  }
  if (wanted.whole == found.whole) return is_hidden ? Difference::visibility : Difference::strings;
  const bool are_instances = !wanted.arguments.empty() && !found.arguments.empty();
  return are_instances && wanted.arguments != found.arguments ? Difference::instance
                                                              : Difference::parameters;
}

std::optional<Definition> nearest_symbol(const std::vector<Object>& objects,
                                         const Signature& wanted) {
  std::set<std::string> used;
  for (const auto& object : objects) {
    for (const auto& symbol : object.symbols) {
      if (symbol.kind == Kind::undefined) used.insert(symbol.name);
    }
  }
  std::optional<Definition> nearest;
  for (const auto& object : objects) {
    for (const auto& [name, kind] : object.symbols) {
      if (kind == Kind::undefined || is_torch_symbol(name)) continue;
      if (kind != Kind::global && !contains(name, wanted.name)) continue;
      const auto found = signature_of(name);
      const auto difference = difference_of(wanted, found, kind);
      if (!difference || starts_with_any(found.scope, {"std::", "__"})) continue;
      const bool is_doubtful =
          *difference != Difference::instance && (object.is_user || used.count(name) > 0);
      const bool is_other =
          *difference == Difference::spelling ||
          (*difference == Difference::scope && found.parameters != wanted.parameters);
      if (is_doubtful && is_other) continue;
      // A weak namesake may be an inline function from the header of the library that is meant.
      const bool is_sure = !is_doubtful && !is_other &&
                           (kind == Kind::global || *difference == Difference::visibility);
      const Definition definition{
          is_doubtful, *difference,    edit_distance(wanted.whole, found.whole),
          found,       object.where(), is_sure};
      if (!nearest || definition.rank() < nearest->rank()) nearest = definition;
    }
  }
  return nearest;
}

// `how` is the definition's side, such as "`static`".
std::string contrast(const Wanted& wanted, const std::string& how, const std::string& where) {
  return formatted("declared{}, defined {}{}", wanted.where.empty() ? " extern" : wanted.where, how,
                   where);
}

std::string instantiation(const Wanted& wanted, const std::string& where) {
  return formatted("write `template {};` after its definition{}, or move that to a header",
                   wanted.signature.whole, where);
}

Match match_for(const Wanted& wanted, Obstacle obstacle, const std::string& where) {
  switch (obstacle) {
    case Obstacle::is_static:
      return {contrast(wanted, "`static`", where), "take `static` off the definition"};
    case Obstacle::unnamed_namespace:
      return {contrast(wanted, "inside `namespace { }`", where),
              "move the definition out of the unnamed namespace"};
    case Obstacle::is_inline:
      return {contrast(wanted, "`inline`", where),
              "take `inline` off the definition, or move it to a header"};
    case Obstacle::is_on_device:
      return {contrast(wanted, "`__device__`", where),
              "mark the definition `__host__ __device__`, or call it from a kernel"};
    case Obstacle::is_template:
      if (wanted.signature.arguments.empty() && !contains(wanted.signature.scope, "<")) {
        return {contrast(wanted, "as a template", where), "declare it as a template too"};
      }
      return {
          formatted("used{}, but the template{} is not instantiated for it", wanted.where, where),
          instantiation(wanted, where)};
    case Obstacle::none:
      break;
  }
  return {formatted("declared{}; the definition{} was not compiled", wanted.where, where),
          "check the #if around the definition, and the macros that it tests"};
}

Match match_for(const Wanted& wanted, const Definition& definition) {
  const auto& ours = wanted.signature;
  const auto& found = definition.signature;
  const auto both = [&](const std::string& declared, const std::string& defined) {
    return formatted("declared {}{}, defined {}{}", declared, wanted.where, defined,
                     definition.where);
  };
  const auto quoted = [&](const std::string& declared, const std::string& defined) {
    return both("`" + declared + "`", "`" + defined + "`");
  };
  const auto names = quoted(ours.scope + ours.name, found.scope + found.name);
  switch (definition.difference) {
    case Difference::visibility:
      return match_for(
          wanted, found.is_in_unnamed_namespace ? Obstacle::unnamed_namespace : Obstacle::is_static,
          definition.where);
    case Difference::linkage:
      if (ours.parameters.empty() && found.parameters.empty()) break;  // variables have none
      return {ours.is_mangled ? both("as C++", "as C") : both("`extern \"C\"`", "as C++"),
              formatted("put `extern \"C\"` before the {}", ours.is_mangled
                                                                ? "declaration" + wanted.where
                                                                : "definition" + definition.where)};
    case Difference::strings:
      return {both("with one std::string", "with the other"),
              "return the same type, and compile both with the same _GLIBCXX_USE_CXX11_ABI"};
    case Difference::parameters: {
      const bool is_whole = ours.arguments != found.arguments || ours.parameters.empty() ||
                            found.parameters.empty() || ours.parameters == found.parameters;
      return {
          is_whole ? quoted(ours.whole, found.whole) : quoted(ours.parameters, found.parameters),
          "give both the same types; a header that both files include keeps them so"};
    }
    case Difference::instance:
      return {formatted("used with `{}`{}, instantiated with `{}`{}", ours.arguments, wanted.where,
                        found.arguments, definition.where),
              instantiation(wanted, definition.where)};
    case Difference::spelling:
      return {names, formatted("did you mean `{}`?", found.name)};
    case Difference::scope:
      break;
  }
  // The members of a class template have their arguments in the scope.
  if (contains(ours.scope, "<") && before(ours.scope, "<") == before(found.scope, "<")) {
    return match_for(wanted, Obstacle::is_template, definition.where);
  }
  return {ours.parameters == found.parameters ? names : quoted(ours.whole, found.whole),
          "put both into the same namespace or class"};
}

// The sources that lie beside the build's own or one folder down, and are not part of it.
Strings neighbours_of(System& system, const std::vector<Object>& objects) {
  Strings sources;
  Strings files;
  for (const auto& object : objects) {
    const auto& source = object.file.source;
    sources.push_back(source);
    // Beside load_inline's files lie only their older versions.
    if (source.empty() || contains(path::name(source), ".pin-")) continue;
    for (const auto& file : system.children(path::parent(source))) {
      if (files.size() < kMostNeighbours) add_once(files, file);
    }
  }
  for (const auto& folder : Strings(files)) append(files, system.children(folder));
  const auto is_other = [&](const std::string& file) {
    return !ends_with_any(file, {".cu", ".cpp", ".cc", ".cxx", ".c"}) || has(sources, file);
  };
  files.erase(std::remove_if(files.begin(), files.end(), is_other), files.end());
  files.resize(std::min(files.size(), kMostNeighbours));
  return files;
}

std::optional<Match> match_in_sources(System& system, const std::vector<Object>& objects,
                                      const Wanted& wanted, bool has_namesake) {
  const auto look_in = [&](const std::string& file) {
    const auto text = system.is_file(file) ? system.read_part(file, 0, kLongestSource) : "";
    return definition_in(text.value_or(""), wanted.signature.name);
  };
  for (const auto& object : objects) {
    const auto obstacle = object.is_user ? std::nullopt : look_in(object.file.source);
    if (obstacle && (*obstacle != Obstacle::none || !has_namesake)) {
      return match_for(wanted, *obstacle, object.where());
    }
  }
  for (const auto& file : neighbours_of(system, objects)) {
    const auto usual = wanted.signature.arguments.empty() ? Obstacle::none : Obstacle::is_template;
    if (look_in(file) != usual) continue;
    return Match{formatted("declared{}, defined in {}, which is not among the sources",
                           wanted.where, path::name(file)),
                 formatted("add {} to the sources", file)};
  }
  return std::nullopt;
}

std::string key_of_match(Machine& machine, const std::string& library, const std::string& symbol) {
  const auto content = machine.system.digest(machine.system.read(library).value_or(""));
  return machine.store.key({"near match", symbol, content});
}

}  // namespace

NearMatch add_near_match(Machine& machine, const ObjectFiles& objects, Diagnostic& diagnostic) {
  std::vector<Object> read;
  std::optional<Wanted> wanted;
  for (const auto& file : objects) {
    auto& object = read.emplace_back(Object{file, read_symbol_table(machine.system, file.path)});
    for (const auto& [name, kind] : object.symbols) {
      // The loader names a symbol mangled, and the linker demangled.
      if (kind != Kind::undefined ||
          (name != diagnostic.subject && logs::demangled(name) != diagnostic.subject)) {
        continue;
      }
      object.is_user = true;
      if (!wanted) wanted = {signature_of(name), object.where()};
    }
  }
  if (!wanted || wanted->signature.name.empty()) return NearMatch::none;
  const auto symbol = nearest_symbol(read, wanted->signature);
  std::optional<Match> match;
  if (!symbol || symbol->is_doubtful) {
    match = match_in_sources(machine.system, read, *wanted, symbol.has_value());
  }
  if (!match && symbol) match = match_for(*wanted, *symbol);
  if (!match && wanted->where.empty()) return NearMatch::none;
  const Match absent{formatted("declared{}, and defined in none of the sources", wanted->where),
                     "add the source that defines it, or link the library that does"};
  diagnostic.notes = {match.value_or(absent).note};
  diagnostic.help = match.value_or(absent).help;
  if (!match) return NearMatch::none;
  return symbol && symbol->is_sure ? NearMatch::sure : NearMatch::likely;
}

void remember_near_match(Machine& machine, const std::string& library,
                         const Diagnostic& diagnostic) {
  machine.store.remember("failures", key_of_match(machine, library, diagnostic.subject),
                         {to_row(diagnostic)});
}

void add_near_match(Machine& machine, const std::string& library, Diagnostic& diagnostic) {
  if (!machine.system.is_file(library)) return;
  const auto key = key_of_match(machine, library, diagnostic.subject);
  const auto known = diagnostics_in(machine.store.recall("failures", key).value_or(Rows{}));
  if (known.empty()) {
    add_near_match(machine, ObjectFiles{{library, ""}}, diagnostic);
    return;
  }
  diagnostic.notes = known.front().notes;
  diagnostic.help = known.front().help;
}

}  // namespace torchmend
