// Keeps the passwords of package indexes out of logs, reports and advice.
#pragma once

#include <string>
#include <string_view>

namespace torchmend {

// `text`, with "****" for the user name and password of each URL in it.
std::string without_passwords(std::string_view text);

}  // namespace torchmend
