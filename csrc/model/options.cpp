#include "model/options.hpp"

#include "util/path.hpp"

namespace torchmend {
namespace {

enum Traits : unsigned {
  gcc = 1,
  nvcc = 2,
  both = gcc | nvcc,
  glued = 4,  // the value may follow with no separator: -Idir
};

struct OptionRow {
  std::string_view name;
  std::string_view long_name;
  unsigned traits;
};

// Only options that take a value need a row. Each accepts it as the next word or after "=".
constexpr OptionRow kRows[] = {
    {"-isystem", "--system-include", both | glued},
    {"-include", "--pre-include", both},
    {"-iquote", "", gcc | glued},
    {"-idirafter", "", gcc | glued},
    {"-imacros", "", gcc},
    {"-isysroot", "--sysroot", gcc},
    {"-std", "--std", both},
    {"-MF", "--dependency-output", both},
    {"-MT", "--dependency-target-name", both},
    {"-Xlinker", "--linker-options", both},
    {"-Xpreprocessor", "", gcc},
    {"-Xassembler", "", gcc},
    {"-Xclang", "", gcc},
    {"--param", "", gcc},
    {"-target", "--target", gcc},
    {"-ccbin", "--compiler-bindir", nvcc},
    {"-gencode", "--generate-code", nvcc},
    {"-arch", "--gpu-architecture", nvcc},
    {"-code", "--gpu-code", nvcc},
    {"-Xcompiler", "--compiler-options", nvcc},
    {"-Xptxas", "--ptxas-options", nvcc},
    {"-Xnvlink", "--nvlink-options", nvcc},
    {"-Xfatbin", "--fatbin-options", nvcc},
    {"-Xcudafe", "", nvcc},
    {"-Xcicc", "", nvcc},
    {"-maxrregcount", "--maxrregcount", nvcc},
    {"-optf", "--options-file", nvcc},
    {"-rdc", "--relocatable-device-code", nvcc},
    {"-cudart", "--cudart", nvcc},
    {"-default-stream", "--default-stream", nvcc},
    {"-diag-suppress", "--diag-suppress", nvcc},
    {"-diag-error", "--diag-error", nvcc},
    {"-diag-warn", "--diag-warn", nvcc},
    {"-split-compile", "--split-compile", nvcc},
    {"-keep-dir", "--keep-dir", nvcc},
    {"-ftz", "--ftz", nvcc},
    {"-fmad", "--fmad", nvcc},
    {"-prec-div", "--prec-div", nvcc},
    {"-prec-sqrt", "--prec-sqrt", nvcc},
    {"-ftemplate-depth", "--ftemplate-depth", nvcc},
    {"-ftemplate-backtrace-limit", "--ftemplate-backtrace-limit", nvcc},
    {"-t", "--threads", nvcc},
    {"-x", "--x", both},
    {"-o", "--output-file", both},
    {"-I", "--include-path", both | glued},
    {"-D", "--define-macro", both | glued},
    {"-U", "--undefine-macro", both | glued},
    {"-L", "--library-path", both | glued},
    {"-l", "--library", gcc | glued},
    {"-B", "", gcc | glued},
};

std::optional<Option> match(const OptionRow& row, const Command& command, std::size_t at) {
  const std::string_view word = command[at].text;
  const auto found = [&](std::string_view value, std::size_t words) {
    return Option{std::string(row.name), std::string(value), at, words, true};
  };
  for (const auto name : {row.name, row.long_name}) {
    if (name.empty() || !starts_with(word, name)) continue;
    const auto rest = word.substr(name.size());
    if (rest.empty()) {
      return at + 1 < command.size() ? found(command[at + 1].text, 2) : found("", 1);
    }
    if (rest.front() == '=') return found(rest.substr(1), 1);
    const bool is_count = name == "-t" && is_digit(rest.front());
    if (is_count || (name == row.name && (row.traits & glued) != 0)) return found(rest, 1);
  }
  return std::nullopt;
}

Option option_at(const Command& command, std::size_t at, Dialect dialect) {
  const auto& word = command[at].text;
  if (!starts_with(word, "-")) return {"", word, at};
  for (const auto& row : kRows) {
    if ((row.traits & (dialect == Dialect::gcc ? gcc : nvcc)) == 0) continue;
    if (auto option = match(row, command, at)) return *option;
  }
  return {word, "", at};
}

}  // namespace

bool is_launcher(std::string_view program) {
  return is_one_of(path::name(program), {"ccache", "sccache", "distcc", "icecc", "buildcache",
                                         "cachepot", "env", "nice", "time"});
}

std::size_t program_index(const Command& command) {
  const auto is_prefix = [](std::string_view word) {
    const bool is_assignment = contains(word, "=") && !contains_any(before(word, "="), {"/", "-"});
    return is_launcher(word) || is_assignment;
  };
  std::size_t index = 0;
  while (index + 1 < command.size() && is_prefix(command[index].text) &&
         !starts_with(command[index + 1].text, "-")) {
    ++index;
  }
  return index;
}

Options parse_options(const Command& command, Dialect dialect) {
  Options options;
  for (auto at = program_index(command) + 1; at < command.size(); at += options.back().words) {
    options.push_back(option_at(command, at, dialect));
  }
  return options;
}

Strings values_of(const Options& options, Choices names) {
  Strings values;
  for (const auto& option : options) {
    if (is_one_of(option.name, names)) values.push_back(option.value);
  }
  return values;
}

std::optional<std::string> last_value(const Options& options, std::string_view name) {
  const auto values = values_of(options, {name});
  if (values.empty()) return std::nullopt;
  return values.back();
}

bool has_option(const Options& options, std::string_view name) {
  return last_value(options, name).has_value();
}

Command edited(const Command& command, Dialect dialect, const OptionEdit& edit) {
  Command result = command;
  result.resize(std::min(program_index(command) + 1, command.size()));
  for (const auto& option : parse_options(command, dialect)) {
    if (const auto words = edit(option)) {
      append(result, literals(*words));
    } else {
      for (std::size_t i = 0; i < option.words; ++i) result.push_back(command[option.at + i]);
    }
  }
  return result;
}

Command without(const Command& command, Dialect dialect, Choices names) {
  return edited(command, dialect, [&](const Option& option) -> std::optional<Strings> {
    if (is_one_of(option.name, names)) return Strings{};
    return std::nullopt;
  });
}

Strings respelled(const Option& option, const std::string& value) {
  if (option.name.empty()) return {value};
  if (option.name == "-std") return {"-std=" + value};
  if (is_one_of(option.name, {"-I", "-D", "-U", "-L", "-l", "-B"})) return {option.name + value};
  return {option.name, value};
}

}  // namespace torchmend
