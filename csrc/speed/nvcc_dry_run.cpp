#include "speed/nvcc_dry_run.hpp"

#include "util/path.hpp"
#include "util/shell.hpp"

namespace torchmend {
namespace {

// The paths under `folder`, which may stand inside a word, as in --image3=kind=elf,file=PATH.
Strings files_in(std::string_view line, const std::string& folder) {
  Strings files;
  for (; contains(line, folder); line = after(line, folder)) {
    const auto rest = after(line, folder);
    files.push_back(folder + std::string(before(rest, "\"")));
  }
  return files;
}

bool is_variable(std::string_view line) {
  const auto name = before(line, "=");
  return name.size() < line.size() && std::all_of(name.begin(), name.end(), is_identifier_char);
}

// With --threads, nvcc sends each pass's output to files of its own, and prints those afterwards.
std::string without_redirection(std::string_view line, const std::string& folder) {
  return std::string(ends_with(line, "_stderr") ? before(line, " > " + folder) : line);
}

}  // namespace

std::optional<DryRun> read_dry_run(std::string_view output, const std::string& folder) {
  DryRun result;
  std::vector<Strings> files;
  bool has_compiled = false;
  for (const auto& printed : split(output, "\n")) {
    const auto line = without_redirection(after(printed, "#$ "), folder);
    if (starts_with(printed, "nvcc warning")) {
      result.warnings += printed + "\n";
    } else if (!starts_with(printed, "#$ ") || has_compiled) {
      return std::nullopt;
    } else if (is_variable(line)) {
      if (!result.passes.empty()) return std::nullopt;
      result.environment[std::string(before(line, "="))] = after(line, "=");
    } else if (starts_with(line, "-- Filter Dependencies")) {
      result.lists_headers = true;
    } else if (!starts_with(line, "rm ")) {
      const auto words = texts_of(split_command(line).value_or(Command{}));
      if (words.empty()) return std::nullopt;
      const bool is_nvidias =
          is_one_of(path::name(words.front()), {"cudafe++", "cicc", "ptxas", "fatbinary"});
      NvccPass pass{line, {}, !is_nvidias && has(words, "-E")};
      has_compiled = !is_nvidias && !pass.preprocesses;
      if (has_compiled && !has(words, "-c")) return std::nullopt;
      const auto id_flag = std::find(words.begin(), words.end() - 1, "--module_id_file_name");
      if (id_flag != words.end() - 1) {
        pass.reads_id = !has(words, "--gen_module_id_file");
        if (pass.reads_id == result.id_file.empty()) return std::nullopt;
        if (!pass.reads_id) result.id_author = result.passes.size();
        result.id_file = *(id_flag + 1);
      }
      files.push_back(files_in(replace_all(line, "\"" + result.id_file + "\"", ""), folder));
      for (std::size_t i = 0; i < result.passes.size(); ++i) {
        const auto is_shared = [&](const std::string& file) { return has(files[i], file); };
        // The host compiler comes last, and includes files that its command does not name.
        if (has_compiled || std::any_of(files.back().begin(), files.back().end(), is_shared)) {
          pass.needs.push_back(i);
        }
      }
      // Every pass but a preprocessor reads an earlier one's file. If none was seen, the order of
      // the passes is not known.
      if (pass.needs.empty() && !pass.preprocesses) return std::nullopt;
      result.passes.push_back(pass);
    }
  }
  return has_compiled ? std::optional(result) : std::nullopt;
}

}  // namespace torchmend
