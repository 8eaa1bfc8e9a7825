#pragma once

#include <optional>
#include <string>

#include "common/base/result.h"

// Files, descriptors and the environment, with failures as values.
namespace ballast {

// The error names the path and the cause.
Result<std::string> ReadFile(const std::string& path);

// The text for an errno value.
std::string SystemMessage(int error_number);

// An environment variable; an empty one counts as unset.
std::optional<std::string> Environment(const char* name);

// Owns a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  explicit operator bool() const { return number_ >= 0; }
  int operator*() const { return number_; }

 private:
  int number_;
};

}  // namespace ballast
