#include "speed/full_header.hpp"

#include "util/path.hpp"

namespace torchmend {
namespace {

constexpr const char* kPrecompiled = "prefix.h.gch";

// Writes the header's text to a stable path. clang needs the original header to stay where it was
// precompiled, so it cannot move into the cache entry.
std::string lasting_header(Store& store, const std::string& text) {
  const auto folder = store.folder("views/" + store.key({"prefix", text}));
  auto file = path::join(folder, "prefix.h");
  if (store.system.read(file) != text) store.system.write(file, text);
  store.system.touch(folder);
  return file;
}

// gcc takes __BASE_FILE__ from the precompiled header, so it is set back to the file's own name.
std::string base_file_header(const Compilation& compilation) {
  auto file = compilation.file("base_file.h");
  compilation.machine.system.write(
      file, "#pragma GCC system_header\n#undef __BASE_FILE__\n#define __BASE_FILE__ " +
                string_literal(compilation.step().source()) + "\n");
  return file;
}

// True if the first error lies in the user's source, so that compiling without the precompiled
// header would only repeat it. A warning turned into an error does not count: the headers may
// switch it off with a pragma, which gcc's precompiled header forgets.
bool blames_source(const Compilation& compilation, const Exit& exit) {
  const auto lines = split(exit.output, "\n");
  const auto first = std::find_if(lines.begin(), lines.end(),
                                  [](const std::string& line) { return contains(line, "error"); });
  return exit.status == 1 && first != lines.end() &&
         starts_with(*first, compilation.step().source() + ":") &&
         !contains_any(exit.output,
                       {"internal compiler error", "PCH", "precompiled", "Killed", "[-W"});
}

}  // namespace

void make_full_header(const Compilation& compilation, const SharedHeaders& headers) {
  const auto analysis = analyse_prefix(compilation, headers.prefix());
  if (!analysis) return;
  const auto header = lasting_header(compilation.machine.store, header_of(analysis->noticed));
  const auto command = command_with(compilation, analysis->noticed) +
                       compilation.host_driver().precompile_flags +
                       Strings{header, "-o", compilation.file(kPrecompiled)};
  if (compilation.run(command).status == 0) headers.publish(*analysis, header, kPrecompiled);
}

std::optional<Exit> compile_with_full_header(const Compilation& compilation, const Entry& entry) {
  auto& machine = compilation.machine;
  // No prefix.h lies beside it, so gcc cannot silently read the headers as text instead.
  Strings words{"-include", path::join(entry.folder, "prefix.h")};
  if (compilation.host_driver().takes_pch_by_name) {
    std::string text;
    const auto prefix = find_row<PrefixRow>(entry.rows).value_or(PrefixRow{});
    for (const auto& item : prefix.items) {
      if (starts_with(item, "#")) text += item + "\n";
    }
    lasting_header(machine.store, text);
    words = {"-include-pch", path::join(entry.folder, kPrecompiled)};
  } else {
    append(words, {"-include", base_file_header(compilation)});
  }
  auto command = texts_of(compilation.step().command);
  words.emplace_back("-pipe");
  command.insert(command.begin() + 1, words.begin(), words.end());
  const auto exit = compilation.run(command);
  if (exit.status == 0) compilation.list_as_read(files_behind(machine.system, entry));
  return exit.status == 0 || blames_source(compilation, exit) ? std::optional(exit) : std::nullopt;
}

}  // namespace torchmend
