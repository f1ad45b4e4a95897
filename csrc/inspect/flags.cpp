// Finds the compile errors that come from the command and not from the code: an extension's name
// that is no identifier, and an instruction set that the flags leave out.

#include "diagnose/arch_features.hpp"
#include "inspect/inspect.hpp"
#include "util/format.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

// The file's text, up to the end of that line.
std::string text_through(System& system, const std::string& file, int line) {
  const auto text = system.read(file).value_or("");
  std::size_t end = 0;
  for (; line > 0 && end != std::string::npos; --line)
    end = text.find('\n', end + (end > 0 ? 1 : 0));
  return text.substr(0, end);
}

}  // namespace

void inspect_name(Machine& machine, const Plan& plan, const Step& step, std::string_view output,
                  Diagnostic& error) {
  constexpr std::string_view kMacro = "TORCH_EXTENSION_NAME";
  for (const auto& definition : values_of(step.options(), {"-D"})) {
    const auto name = after(definition, "=");
    if (before(definition, "=") != kMacro || is_identifier(name)) continue;
    const auto text =
        text_through(machine.system, path::join(plan.directory, error.file), error.line);
    const auto line = std::string_view(text).substr(text.rfind('\n') + 1);
    // The command itself names the macro too, but with a value.
    const auto messages = replace_all(output, formatted("{}=", kMacro), "");
    if (contains(line, kMacro) || contains_any(messages, {kMacro, "<command"})) {
      error = invalid_name(name, error.evidence);
    }
  }
}

void inspect_instruction_sets(Machine& machine, const Step& step, Diagnostics& errors) {
  std::string processor;
  for (const auto& word : split(render(step.command), " ,'")) {
    if (contains(word, "-march=")) processor = after(word, "-march=");
  }
  // gcc's headers switch an instruction set on just before the functions that need it.
  constexpr std::string_view kPragma = "#pragma GCC target";
  Strings needed;
  for (auto& error : errors) {
    if (error.code != Code::instruction_set) continue;
    const auto text =
        text_through(machine.system, error.trail.header.file, error.trail.header.line);
    if (const auto at = text.rfind(kPragma); at != std::string::npos) {
      const auto features = before(after(std::string_view(text).substr(at), "\""), "\"");
      const auto intrinsic = error.subject;  // a copy, as the call replaces the subject
      name_instruction_set(intrinsic, features, error);
      for (const auto& feature : split(features, ", ")) add_once(needed, feature);
    }
    if (!processor.empty()) error.message += formatted(" (-march={})", processor);
  }
  Diagnostic all;
  name_instruction_set("", join(needed, ","), all);
  for (auto& error : errors) {
    if (error.code == Code::instruction_set && !needed.empty()) error.help = all.help;
  }
}

}  // namespace torchmend
