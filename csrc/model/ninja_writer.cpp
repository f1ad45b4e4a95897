// Writes steps as a build.ninja, escaping every path and command. See ninja_file.hpp.

#include "model/ninja_file.hpp"
#include "model/request.hpp"
#include "util/format.hpp"

namespace torchmend {
namespace {

std::string escaped_value(std::string_view text) {
  // ninja has no escape for a line end, and would read what follows as a statement.
  if (contains_any(text, {"\n", "\r"})) throw Unrecognised("a line break inside a flag or a path");
  return replace_all(text, "$", "$$");
}

std::string escaped_path(std::string_view path) {
  return replace_all(replace_all(escaped_value(path), " ", "$ "), ":", "$:");
}

}  // namespace

std::string write_ninja_file(const std::vector<Step>& steps, const NinjaLayout& layout) {
  std::string text = "# Written by torchmend from torch's build.ninja.\n";
  if (!layout.state_directory.empty()) {
    text += formatted("builddir = {}\n", escaped_value(layout.state_directory));
  }
  text += "rule run\n  command = $line\n";
  Strings outputs;
  for (const auto& step : steps) outputs.push_back(step.output);
  for (const auto& step : steps) {
    text += formatted("build {}: run", escaped_path(step.output));
    for (const auto& input : step.inputs) {
      if (layout.incremental || has(outputs, input)) text += " " + escaped_path(input);
    }
    text += formatted("\n  line = {}\n", escaped_value(render(step.command)));
    if (layout.incremental && !step.depfile.empty()) {
      text += formatted("  depfile = {}\n  deps = gcc\n", escaped_value(step.depfile));
    }
  }
  return text;
}

}  // namespace torchmend
