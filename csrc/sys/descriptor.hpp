// Helpers for file descriptors: an owner that closes one on every path, and a guard against taking
// the number of a standard stream.
#pragma once

#include <fcntl.h>
#include <unistd.h>

namespace torchmend {

// A daemon may have closed descriptors 0 to 2. One of ours must not take their place, or it would
// be overwritten when a child's streams are set up.
inline int above_standard_streams(int number) {
  if (number < 0 || number > STDERR_FILENO) return number;
  const int moved = ::fcntl(number, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  ::close(number);
  return moved;
}

class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() { close(); }

  int get() const { return number_; }
  bool is_open() const { return number_ >= 0; }

  // False if buffered data could not be written, which NFS reports only here.
  bool close() {
    const bool succeeded = number_ < 0 || ::close(number_) == 0;
    number_ = -1;
    return succeeded;
  }

 private:
  int number_;
};

}  // namespace torchmend
