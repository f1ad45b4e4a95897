// A probe prints what old names give, one "label = value" on each line, and expects nothing itself.
// Labels are written out because `torchmend patch` rewrites the expressions.
#pragma once

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmath>
#include <cstdint>
#include <cstdio>
#include <limits>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <typeinfo>
#include <vector>

// RELEASE is 104 for torch 1.4 and 1209 for CUDA 12.9. Today's builds lack it, and print all.
#ifdef RELEASE
#define IN_RELEASES(first, last) ((first) <= RELEASE && RELEASE <= (last))
#else
#define IN_RELEASES(first, last) 1
#endif

static std::string printed;

static inline std::string text_of(const std::string& text) {
  return text;
}

static inline std::string text_of(const char* text) {
  return text;
}

// A number is shown exactly, and with its type.
template <typename T>
std::string text_of(const T& number) {
  using Wide = std::conditional_t<std::is_integral<T>::value, long double, double>;
  const long double value = static_cast<Wide>(number);
  char digits[64];
  std::snprintf(digits, sizeof digits, "%.21Lg", value);
  return std::string(value != value ? "nan" : digits) + ":" + typeid(T).name();
}

template <typename T>
std::string text_of(const std::vector<T>& values) {
  std::string text = "[";
  for (const T value : values) text += text_of(value) + " ";
  return text + "]";
}

template <typename... Values>
std::string joined(const Values&... values) {
  std::string text;
  for (const auto& each : {text_of(values)...}) text += (text.empty() ? "" : " ") + each;
  return text;
}

template <typename... Values>
void show(const std::string& label, const Values&... values) {
  printed += label + " = " + joined(values...) + "\n";
}

template <typename T>
std::string type_name() {
  return typeid(T*).name();
}

// The limits of a type and their neighbours, and for floating point all of the special values.
template <typename T>
std::vector<T> samples() {
  using Limits = std::numeric_limits<T>;
  std::vector<T> values{T(0), T(1), T(2), T(3), T(39), Limits::max(), Limits::lowest()};
  if (Limits::is_signed) values.push_back(T(-7));
  if (Limits::is_integer) return values;
  for (const double value : {-0.0, 0.1, -2.5, double(INFINITY), -double(INFINITY), double(NAN)}) {
    values.push_back(T(value));
  }
  values.push_back(Limits::denorm_min());
  return values;
}

// Whether the call throws, and whether the error has the caller's own words.
template <typename Call>
std::string thrown(Call call, const char* words = "") {
  try {
    call();
  } catch (const std::exception& error) {
    return std::string(error.what()).find(words) == std::string::npos ? "throws other words"
                                                                      : "throws";
  }
  return "returns";
}

template <typename Error, typename Call>
bool throws_a(Call call) {
  try {
    call();
  } catch (const Error&) {
    return true;
  } catch (...) {
  }
  return false;
}

// For a call that may end the process. To throw and to abort both count as stopping.
template <typename Call>
std::string stops(Call call) {
  const pid_t child = fork();
  if (child == 0) {
    const rlimit no_core{0, 0};
    setrlimit(RLIMIT_CORE, &no_core);
    close(STDERR_FILENO);
    _exit(thrown(call) == "returns" ? 0 : 1);
  }
  int status = 0;
  waitpid(child, &status, 0);
  return status == 0 ? "goes on" : "stops";
}

static void probe();

extern "C" const char* check() {
  probe();
  return printed.c_str();
}

#ifdef RELEASE
int main() {
  std::fputs(check(), stdout);
}
#endif
