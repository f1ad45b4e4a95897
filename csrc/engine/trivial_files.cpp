#include "engine/trivial_files.hpp"

#include "cache/directives.hpp"
#include "toolchain/flat_options.hpp"
#include "util/path.hpp"
#include "util/source_text.hpp"

namespace torchmend {
namespace {

constexpr std::size_t kManyFiles = 32;
constexpr std::size_t kMostBytes = 4096;  // of a source and its own headers together

// Both <stdio.h> and <cstdio>. The C++ form of math.h is left out, since it is large.
bool is_c_header(std::string_view name) {
  if (!ends_with(name, ".h") && !starts_with(name, "c")) return false;
  return is_one_of(ends_with(name, ".h") ? before(name, ".h") : name.substr(1),
                   {"assert", "ctype", "errno", "float", "inttypes", "limits", "stdarg", "stdbool",
                    "stddef", "stdint", "stdio", "stdlib", "string", "time"});
}

// Macros that use each other can make a short text long.
bool may_multiply(std::string_view definition) {
  const auto body = trim(definition.substr(leading_identifier(definition).size()));
  return !body.empty() && !leading_number(body);
}

bool is_plain(System& system, const std::string& file, std::size_t& bytes_left) {
  const auto text = system.read_part(file, 0, bytes_left);
  if (!text || text->size() == bytes_left) return false;
  bytes_left -= text->size();
  const Directives directives(*text);
  const auto& macros = directives.definitions;
  if (contains_any(*text, {"template", "constexpr", "consteval", "asm"}) ||
      std::any_of(macros.begin(), macros.end(), may_multiply)) {
    return false;
  }
  const auto& headers = directives.includes;
  return std::all_of(headers.begin(), headers.end(), [&](std::string_view operand) {
    if (starts_with(operand, "<")) return is_c_header(before(operand.substr(1), ">"));
    const auto name = before(after(operand, "\""), "\"");
    return is_plain(system, path::join(path::parent(file), name), bytes_left);
  });
}

}  // namespace

bool is_trivial(Machine& machine, const Request& request, const Plan& plan, const Step& step) {
  const auto& words = step.command;
  const auto adds_text = [](const auto& word) {
    return starts_with_any(word.text, {"-include", "--include", "-imacros", "@"});
  };
  if (std::max(plan.steps.size(), request.project_sources.size()) < kManyFiles ||
      step.kind != StepKind::cxx || program_index(words) > 0 ||
      std::any_of(words.begin(), words.end(), adds_text)) {
    return false;
  }
  // A wrapper may do anything.
  const bool is_wrapped = machine.once<bool>("is wrapper " + step.program(), [&] {
    return is_wrapper(machine.system, machine.which(step.program(), plan.directory));
  });
  auto bytes_left = kMostBytes;
  return !is_wrapped &&
         is_plain(machine.system, path::join(plan.directory, step.source()), bytes_left);
}

}  // namespace torchmend
