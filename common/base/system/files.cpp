#include "common/base/system/files.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <system_error>

namespace ballast {

Result<std::string> ReadFile(const std::string& path) {
  constexpr std::size_t kLimit = 64 << 20;
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::string content;
  std::array<char, 4096> block{};
  while (file) {
    const ssize_t size = read(*file, block.data(), block.size());
    if (size == 0) return content;
    if (size < 0) break;
    content.append(block.data(), size);
    if (content.size() > kLimit) return Error{fmt::format("cannot read {}: it is larger than 64 MiB", path)};
  }
  return Error{fmt::format("cannot read {}: {}", path, SystemMessage(errno))};
}

std::string SystemMessage(int error_number) { return std::generic_category().message(error_number); }

std::optional<std::string> Environment(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): only set before threads start
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

}  // namespace ballast
