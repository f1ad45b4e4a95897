#include "speed/brief.hpp"

namespace torchmend {
namespace {

template <typename AnyBrief>
auto texts_in(AnyBrief& brief) {
  auto& context = brief.context;
  return std::vector{&brief.launcher,          &brief.work,
                     &brief.outlook.build,     &context.working_directory,
                     &context.torch.root,      &context.torch.version,
                     &context.torch.cuda_home, &context.python.version,
                     &context.python.prefix,   &context.python.include};
}

template <typename AnyBrief>
auto flags_in(AnyBrief& brief) {
  auto& outlook = brief.outlook;
  return std::vector{&outlook.has_memory, &outlook.has_idle_processor, &outlook.has_crowd};
}

}  // namespace

std::string route_file(System& system, const std::string& work, const std::string& output) {
  return work + "/route-" + system.digest(output);
}

std::string encode_brief(const Brief& brief) {
  Record row;
  for (const auto* text : texts_in(brief)) row.push_back(*text);
  for (const auto* flag : flags_in(brief)) row.emplace_back(*flag ? "1" : "");
  return encode_records({row});
}

Brief decode_brief(std::string_view text) {
  const auto rows = decode_records(text).value_or(Records{});
  const auto row = rows.empty() ? Record{} : rows.front();
  Brief brief;
  std::size_t next = 0;
  for (auto* each : texts_in(brief)) *each = field(row, next++);
  for (auto* flag : flags_in(brief)) *flag = !field(row, next++).empty();
  return brief;
}

}  // namespace torchmend
