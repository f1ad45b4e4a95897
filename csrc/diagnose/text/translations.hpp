// Puts the phrases that rules depend on back into English.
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
