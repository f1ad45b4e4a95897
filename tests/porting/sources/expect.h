// Each source checks its own values, and its `check` functions return the claims that were false.
#pragma once

#include <exception>
#include <string>

static std::string false_claims;

#define EXPECT(...) \
  if (!(__VA_ARGS__)) false_claims += #__VA_ARGS__ "\n"

// The text of what the statement throws; "" if it throws nothing.
#define THROWN(...)                         \
  [&]() -> std::string {                    \
    try {                                   \
      __VA_ARGS__;                          \
    } catch (const std::exception& error) { \
      return error.what();                  \
    }                                       \
    return "";                              \
  }()

static inline bool says(const std::string& text, const char* part) {
  return text.find(part) != std::string::npos;
}
