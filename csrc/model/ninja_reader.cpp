// Turns torch's build.ninja, or one command of setuptools, into steps. See ninja_file.hpp.

#include <map>

#include "model/ninja_file.hpp"
#include "model/request.hpp"
#include "util/format.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

using Scope = std::map<std::string, std::string>;

// Stands for an escaped space or colon until a line has been split at the real ones.
constexpr std::string_view kSpace = "\x01";
constexpr std::string_view kColon = "\x02";

std::string placeholder(std::size_t index) {
  return formatted("/torchmend-path-{}-", index);
}

Unreadable malformed(std::string_view word, std::string_view why, std::string help) {
  Diagnostic cause{Code::flag_malformed, formatted("`{}` {}", word, why), std::string(word)};
  cause.help = std::move(help);
  return Unreadable(cause);
}

// `text` follows a $ that starts no escape, and `lead` precedes it.
[[noreturn]] void refuse_escape(std::string_view lead, std::string_view text) {
  if (text.empty() || text.front() == '^') throw Unrecognised("a $-escape in build.ninja");
  throw malformed(formatted("{}${}", lead.substr(lead.rfind(' ') + 1), before(text, " ")),
                  "holds a $, which torch does not escape for ninja",
                  "work the value out in Python; or write $$ for a $ that the shell is to see");
}

void refuse_open_quote(const std::string& command) {
  // The shell reads these by rules that split_command() does not know in full.
  if (contains_any(command, {" #", "$(", "${", "`"})) return;
  // The quote opens in the word after the longest start that is whole.
  for (auto end = command.rfind(' '); end != std::string::npos && end > 0;
       end = command.rfind(' ', end - 1)) {
    if (!split_command(command.substr(0, end))) continue;
    const auto word = before(std::string_view(command).substr(end + 1), " ");
    throw malformed(word, "opens a quote that nothing closes",
                    "close the quote, or put a backslash before it");
  }
}

std::string expand(std::string_view text, const Scope& scope, bool keep_escapes = false) {
  std::string result;
  while (contains(text, "$")) {
    result += before(text, "$");
    text = after(text, "$");
    std::size_t used = 1;
    if (starts_with(text, "$")) {
      result += '$';
    } else if (starts_with(text, " ")) {
      result += keep_escapes ? kSpace : " ";
    } else if (starts_with(text, ":")) {
      result += keep_escapes ? kColon : ":";
    } else if (starts_with(text, "{") && contains(text, "}")) {
      used = text.find('}') + 1;
      result += value_of(scope, std::string(text.substr(1, used - 2)));
    } else {
      used = 0;
      while (used < text.size() && (is_identifier_char(text[used]) || text[used] == '-')) ++used;
      if (used == 0) refuse_escape(result, text);
      result += value_of(scope, std::string(text.substr(0, used)));
    }
    text.remove_prefix(used);
  }
  return result.append(text);
}

Strings paths_in(std::string_view text) {
  auto paths = split(text, " ");
  for (auto& each : paths) each = replace_all(replace_all(each, kSpace, " "), kColon, ":");
  return paths;
}

StepKind kind_of_rule(const std::string& rule) {
  if (starts_with(rule, "cuda_compile")) return StepKind::cuda;
  if (rule == "compile") return StepKind::cxx;
  if (rule == "cuda_devlink") return StepKind::device_link;
  if (rule == "link") return StepKind::link;
  throw Unrecognised(formatted("the ninja rule '{}'", rule));
}

struct Edge {
  std::string line;
  Scope bindings;
};

Step step_of(const Edge& edge, const std::map<std::string, Scope>& rules, const Scope& globals) {
  const auto line = expand(edge.line, globals, true);
  const auto outputs = paths_in(before(line, ":"));
  auto inputs = paths_in(after(line, ":"));
  if (outputs.size() != 1 || inputs.size() < 2 || contains_any(after(line, ":"), {":", "|"}) ||
      rules.count(inputs.front()) == 0) {
    throw Unrecognised(formatted("the ninja line 'build {}'", edge.line));
  }
  const auto& rule = rules.at(inputs.front());
  Step step;
  step.kind = kind_of_rule(inputs.front());
  step.inputs.assign(inputs.begin() + 1, inputs.end());
  step.output = outputs.front();

  auto scope = globals;
  for (const auto& [name, value] : edge.bindings) scope[name] = expand(value, globals);
  scope["out"] = step.output;
  step.depfile = expand(value_of(rule, "depfile"), scope);
  scope["out"] = shell_quote(step.output);
  scope["in"] = render(literals(step.inputs));
  const auto text = expand(value_of(rule, "command"), scope);
  const auto command = split_command(text);
  if (!command) refuse_open_quote(text);
  if (!command || command->empty() || rule.count("rspfile") > 0) {
    throw Unrecognised(formatted("the command for '{}'", step.output));
  }
  step.command = *command;
  return step;
}

std::vector<Step> read_steps(std::string_view text) {
  Scope globals;
  std::map<std::string, Scope> rules;
  std::vector<Edge> edges;
  Scope* block = nullptr;
  for (const auto& raw_line : split(replace_all(text, " $\n", " "), "\n")) {
    const auto line = trim(raw_line);
    if (line.empty() || line.front() == '#' || starts_with(line, "default ")) continue;
    const std::string name(trim(before(line, "=")));
    if (is_space(raw_line.front()) && block != nullptr) {
      (*block)[name] = trim(after(line, "="));
    } else if (starts_with(line, "rule ")) {
      block = &rules[std::string(trim(after(line, " ")))];
    } else if (starts_with(line, "build ")) {
      block = &edges.emplace_back(Edge{std::string(after(line, " ")), {}}).bindings;
    } else if (contains(line, "=") && !contains(name, " ")) {
      globals[name] = expand(trim(after(line, "=")), globals);
    } else {
      throw Unrecognised(formatted("the ninja line '{}'", line));
    }
  }
  std::vector<Step> steps;
  steps.reserve(edges.size());
  for (const auto& edge : edges) steps.push_back(step_of(edge, rules, globals));
  if (steps.empty()) throw Unrecognised("a build.ninja that builds nothing");
  return steps;
}

}  // namespace

std::vector<Step> read_ninja_file(std::string_view text, const Strings& literal_paths) {
  auto paths = literal_paths;
  std::sort(paths.begin(), paths.end(),
            [](const auto& a, const auto& b) { return a.size() > b.size(); });
  std::string masked(text);
  for (std::size_t i = 0; i < paths.size(); ++i) {
    const auto inside_quotes = replace_all(paths[i], "'", R"('"'"')");
    for (const auto& spelling : {inside_quotes, replace_all(paths[i], " ", "$ "), paths[i]}) {
      masked = replace_all(masked, spelling, placeholder(i));
    }
  }
  const auto unmask = [&](std::string& value) {
    const auto before_unmasking = value;
    for (std::size_t i = 0; i < paths.size(); ++i) {
      value = replace_all(value, placeholder(i), paths[i]);
    }
    return value != before_unmasking;
  };
  auto steps = read_steps(masked);
  for (auto& step : steps) {
    for (auto& word : step.command) {
      if (unmask(word.text)) word = literal(word.text);
    }
    for (auto& input : step.inputs) unmask(input);
    unmask(step.output);
    unmask(step.depfile);
  }
  return steps;
}

Step step_from_command(const Strings& argv) {
  if (argv.empty()) throw Unrecognised("an empty command");
  Step step;
  step.command = literals(argv);
  const auto source = std::find(argv.begin(), argv.end(), "-c");
  step.kind = StepKind::link;
  if (source != argv.end()) {
    const auto is_cuda = [](const auto& word) { return ends_with_any(word, {".cu", ".cuh"}); };
    const bool runs_nvcc = path::name(step.program()) == "nvcc";
    step.kind =
        runs_nvcc || std::any_of(source, argv.end(), is_cuda) ? StepKind::cuda : StepKind::cxx;
  }
  const auto options = step.options();
  step.output = last_value(options, "-o").value_or("");
  for (const auto& option : options) {
    const bool is_source = source != argv.end() && argv[option.at - 1] == "-c";
    if (option.name.empty() && (is_source || (!step.compiles() && ends_with(option.value, ".o")))) {
      step.inputs.push_back(option.value);
    }
  }
  return step;
}

}  // namespace torchmend
