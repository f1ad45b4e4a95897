// The system that a log comes from.
#pragma once

namespace torchmend::logs {

enum class Platform { unknown, gnu_linux, windows, macos };

}  // namespace torchmend::logs
