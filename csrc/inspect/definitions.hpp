// Finds a function's definition in a source's text. The object file cannot show every one: the
// compiler drops an unused function that is static or inline, and a template that nothing uses.
#pragma once

#include <optional>
#include <string_view>

namespace torchmend {

// What keeps other files from linking to a definition.
enum class Obstacle { none, is_static, unnamed_namespace, is_inline, is_template, is_on_device };

// Nothing if the text defines no function of that name. No macro is expanded.
std::optional<Obstacle> definition_in(std::string_view text, std::string_view name);

}  // namespace torchmend
