#include "speed/narrowed_header.hpp"

#include "speed/full_header.hpp"
#include "speed/narrow/narrow.hpp"
#include "speed/narrowed_compile.hpp"
#include "util/format.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

constexpr const char* kMacros = "macros.h.gch";
constexpr const char* kMacroFlags = "macros.flags";
constexpr const char* kText = "prefix.ii";
constexpr const char* kCode = "code.gch";
constexpr const char* kInventory = "inventory";
constexpr std::string_view kPragma = "#pragma GCC pch_preprocess \"";

std::string response_file(const Strings& words) {
  std::string text;
  for (const auto& word : words) {
    text += "\"" + replace_all(replace_all(word, "\\", "\\\\"), "\"", "\\\"") + "\"\n";
  }
  return text;
}

// -imacros expands nothing, so __COUNTER__ has to be brought up to date.
std::string counting_to(std::int64_t next) {
  std::string text;
  for (std::int64_t value = 0; value < next; ++value) {
    text += formatted("#if __COUNTER__ != {}\n#error\n#endif\n", value);
  }
  return text;
}

// The preprocessor's output for the source file, less what the prefix gives.
struct Rest {
  std::string head;  // the line markers that name the file
  std::string text;
  std::string warnings;
};

// A header that is precompiled under -imacros holds no code, but it does hold the preprocessor's
// state. gcc accepts it only where all those macros are defined already, hence the flags.
std::optional<Rest> preprocess_rest(const Compilation& compilation, const std::string& folder,
                                    const Strings& more) {
  const auto output = compilation.file("rest.ii");
  auto command = compilation.bare() + more +
                 Strings{"-Wp,@" + path::join(folder, kMacroFlags),
                         "-E",
                         "-fpch-preprocess",
                         compilation.step().source(),
                         "-o",
                         output};
  command.insert(command.begin() + 1, {"-include", path::join(folder, "macros.h")});
  const auto exit = compilation.run(command);
  const auto text = compilation.machine.system.read(output).value_or("");
  if (exit.status != 0 || !contains(text, kPragma)) return std::nullopt;
  return Rest{std::string(before(text, kPragma)), std::string(after(after(text, kPragma), "\n")),
              exit.output};
}

}  // namespace

void make_narrowed_header(const Compilation& compilation, const SharedHeaders& headers) {
  auto& system = compilation.machine.system;
  const auto survey = survey_prefix(compilation, headers.prefix());
  if (!survey) return;
  const auto flags = precompiling_flags(compilation);
  system.write(compilation.file("prefix.h"), header_of(survey->noticed));
  system.write(compilation.file("counter.h"), counting_to(survey->counter));
  system.write(compilation.file(kMacroFlags), response_file(macro_flags(compilation, *survey)));
  compilation.run(command_with(compilation, survey->noticed) + flags +
                  Strings{"-imacros", compilation.file("prefix.h"), compilation.file("counter.h"),
                          "-o", compilation.file(kMacros)});
  const auto rest = preprocess_rest(compilation, compilation.work, {});
  if (!rest) return;

  const auto shared = shared_part(survey->text + rest->text, survey->text.size(),
                                  origins_for(compilation.machine.context.torch));
  system.write(compilation.file(kText), survey->text);
  system.write(compilation.file(kInventory), shared.inventory);
  system.write(compilation.file("code.h"), shared.text);
  const auto command =
      compilation.after_preprocessing() + flags +
      Strings{"-fpreprocessed", compilation.file("code.h"), "-o", compilation.file(kCode)};
  if (compilation.run(command).status != 0) return;
  headers.publish(*survey, {kMacros, kMacroFlags, kText, kCode, kInventory});
}

std::optional<Exit> compile_with_narrowed_header(const Compilation& compilation,
                                                 const Entry& entry) {
  auto& system = compilation.machine.system;
  const auto rest = preprocess_rest(compilation, entry.folder, compilation.depfile_options());
  const auto prefix = system.read(path::join(entry.folder, kText));
  if (!rest || !prefix) return std::nullopt;
  const auto remainder = remainder_after(
      system.read(path::join(entry.folder, kInventory)).value_or(""), *prefix + rest->text,
      prefix->size(), origins_for(compilation.machine.context.torch));
  if (!remainder) return std::nullopt;
  auto exit =
      compile_preprocessed(compilation, rest->head + std::string(kPragma) +
                                            path::join(entry.folder, kCode) + "\"\n" + *remainder);
  exit.output.insert(0, rest->warnings);
  if (exit.status == 0) compilation.list_as_read(files_behind(system, entry));
  return exit;
}

}  // namespace torchmend
