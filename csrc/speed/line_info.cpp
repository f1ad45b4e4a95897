#include "speed/line_info.hpp"

#include "toolchain/flat_options.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

// Maps the path that follows the first quote after each `marker`.
std::string mapped_after(std::string_view text, std::string_view marker, const PrefixMaps& maps) {
  std::string result;
  for (auto at = text.find(marker); at != std::string_view::npos; at = text.find(marker)) {
    const auto start = std::min(text.find('"', at), text.size() - 1) + 1;
    result += text.substr(0, start);
    text.remove_prefix(start);
    const auto fits = [&](const auto& map) { return starts_with(text, map.first); };
    const auto map = std::find_if(maps.rbegin(), maps.rend(), fits);
    if (map == maps.rend()) continue;
    result += map->second;
    text.remove_prefix(map->first.size());
  }
  return result.append(text);
}

}  // namespace

PrefixMaps maps_for_line_info(Machine& machine, const Plan& plan, const Step& step) {
  if (!machine.settings.trust_shared_cache || step.kind != StepKind::cuda) return {};
  PrefixMaps maps;
  bool has_line_info = false;
  for (const auto& [name, value, at, words, takes_value] : flat_options(machine, plan, step)) {
    has_line_info = has_line_info || is_one_of(name, {"-lineinfo", "--generate-line-info"});
    if (is_one_of(name, {"-G", "--device-debug", "-dlto", "--dlink-time-opt"}) ||
        contains(value, "lto_")) {
      return {};
    }
    if (!starts_with(name, "-ffile-prefix-map=")) continue;
    const auto map = after(name, "=");
    maps.emplace_back(before(map, "="), after(map, "="));
  }
  return has_line_info ? maps : PrefixMaps{};
}

std::string with_mapped_ident(const std::string& line, const PrefixMaps& maps) {
  return mapped_after(line, " --ident=", maps);
}

void map_paths_in_output(System& system, const std::string& line, const PrefixMaps& maps) {
  if (maps.empty()) return;
  const auto words = texts_of(split_command(line).value_or(Command{}));
  const auto flag = std::find(words.begin(), words.end(), "-o");
  if (words.end() - flag < 2 || !ends_with(*(flag + 1), ".ptx")) return;
  if (const auto text = system.read(*(flag + 1))) {
    system.write(*(flag + 1), mapped_after(*text, "\n\t.file\t", maps));
  }
}

}  // namespace torchmend
