// Translates back into English the localised messages that rules depend on, so that each rule is
// written in one language. Pasted logs need this; torchmend's own builds ask the tools for English.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace torchmend::logs {

// `text` is canonical. What is not in the table stays as it is.
std::string in_english(std::string text);

// The first words of each translated phrase.
std::vector<std::string_view> translated_phrases();

}  // namespace torchmend::logs
