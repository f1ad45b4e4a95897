#pragma once

#include <unistd.h>

namespace torchmend {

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
