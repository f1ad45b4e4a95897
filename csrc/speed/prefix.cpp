#include "speed/prefix.hpp"

#include "toolchain/driver.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

using Kind = PrefixItem::Kind;

constexpr int kDeepestInclude = 8;

class PrefixReader {
 public:
  PrefixReader(System& system, std::string directory)
      : system_(system), directory_(std::move(directory)) {}

  std::optional<Prefix> read(const Step& step) {
    for (const auto& option : step.options()) {
      if (is_one_of(option.name, {"-I", "-iquote", "-isystem"})) {
        prefix_.push_back({Kind::folder, option.value, option.name + option.value});
      } else if (option.name == "-D" || option.name == "-U") {
        prefix_.push_back(
            {Kind::flag, leading_identifier(option.value), option.name + option.value});
      }
    }
    quoted_path_ = values_of(step.options(), {"-iquote"});
    angled_path_ = values_of(step.options(), {"-I"});
    append(quoted_path_, angled_path_);
    std::string forced;
    for (const auto& file : values_of(step.options(), {"-include"})) {
      forced += "#include \"" + file + "\"\n";
    }
    auto end = follow(forced, "", 0);
    if (end == End::of_text) end = follow_file(step.source(), 0);
    return end == End::at_torch ? std::optional(prefix_) : std::nullopt;
  }

 private:
  enum class End { at_torch, of_text, unclear };

  End follow_file(const std::string& file, int depth) {
    if (depth > kDeepestInclude || has(visited_, file)) return End::unclear;
    visited_.push_back(file);
    const auto text = system_.read(path::join(directory_, file));
    return text ? follow(*text, path::parent(file), depth) : End::unclear;
  }

  End follow(std::string_view text, const std::string& folder, int depth) {
    for (const auto& line : logical_lines(text)) {
      if (trim(line).empty()) continue;
      if (!starts_with(trim(line), "#")) return End::unclear;
      const auto keyword = leading_identifier(after(line, "#"));
      const std::string operand(trim(after(line, keyword)));
      const auto name = leading_identifier(operand);
      const auto defines_it = [&](const PrefixItem& item) { return item.subject == name; };
      if (keyword == "define" || keyword == "undef") {
        prefix_.push_back({Kind::directive, name, "#" + keyword + " " + operand});
      } else if (keyword == "ifndef" && std::none_of(prefix_.begin(), prefix_.end(), defines_it)) {
        prefix_.push_back({Kind::guard, name});
      } else if (keyword == "include") {
        if (const auto end = include(operand, folder, depth); end != End::of_text) return end;
      } else if (keyword != "pragma" || operand != "once") {
        return End::unclear;
      }
    }
    return End::of_text;
  }

  End include(const std::string& operand, const std::string& folder, int depth) {
    const bool is_quoted = starts_with(operand, "\"") && ends_with(operand, "\"");
    const bool is_angled = starts_with(operand, "<") && ends_with(operand, ">");
    if (operand.size() < 3 || !(is_quoted || is_angled)) return End::unclear;
    const auto name = operand.substr(1, operand.size() - 2);
    const auto beside = path::join(folder, name);
    const bool is_beside = is_quoted && system_.is_file(path::join(directory_, beside));
    if (!is_beside &&
        is_one_of(name, {"torch/extension.h", "torch/torch.h", "torch/all.h", "torch/python.h",
                         "torch/script.h", "torch/types.h", "ATen/ATen.h"})) {
      prefix_.push_back({Kind::include, "", "#include " + operand});
      return End::at_torch;
    }
    // The user's own headers may set pragmas that a precompiled header forgets, so they stay out.
    const bool is_installed =
        !is_beside &&
        starts_with_any(name, {"torch/", "ATen/", "c10/", "pybind11/", "Python.h", "cuda.h",
                               "cuda_runtime", "cuda_fp16.h", "cuda_bf16.h", "cublas"});
    const auto file = is_beside ? beside : find(name, is_quoted ? quoted_path_ : angled_path_);
    if (!file.empty() && !is_installed) {
      return follow_file(file, depth + 1) == End::at_torch ? End::at_torch : End::unclear;
    }
    prefix_.push_back({Kind::include, "", "#include " + operand});
    return End::of_text;
  }

  std::string find(const std::string& name, const Strings& folders) const {
    for (const auto& folder : folders) {
      auto file = path::join(folder, name);
      if (system_.is_file(path::join(directory_, file))) return file;
    }
    return "";
  }

  System& system_;
  std::string directory_;
  Strings quoted_path_;
  Strings angled_path_;
  Strings visited_;
  Prefix prefix_;
};

}  // namespace

std::optional<Prefix> read_prefix(System& system, const std::string& directory, const Step& step) {
  return PrefixReader(system, directory).read(step);
}

std::string reason_not_to_precompile(const Step& step) {
  const auto& driver = driver_of(step);
  if (driver.precompile_flags.empty()) return driver.name + " has no precompiled headers";
  for (const auto& option : step.options()) {
    if (starts_with_any(option.name, {"-fmacro-prefix-map", "-ffile-prefix-map"})) {
      return "a precompiled header would undo " + option.name + " in __BASE_FILE__";
    }
  }
  return "";
}

Strings flags_of(const Prefix& prefix) {
  Strings flags;
  for (const auto& item : prefix) {
    if (!item.is_line()) flags.push_back(item.text);
  }
  return flags;
}

std::string header_of(const Prefix& prefix) {
  std::string text;
  for (const auto& item : prefix) {
    if (item.is_line()) text += item.text + "\n";
  }
  return text;
}

}  // namespace torchmend
