#include "tests/lab/paths.h"

#include <fstream>
#include <stdexcept>

#include "common/base/system/files.h"

namespace ballast::lab {

namespace fs = std::filesystem;

std::string SourcePath(std::string_view relative) { return fs::path(BALLAST_SOURCE_DIR) / relative; }

std::string BinaryPath(std::string_view name) {
  return fs::path(Environment("BALLAST_PROGRAMS").value_or(BALLAST_BINARY_DIR)) / name;
}

Folder::Folder() : keep_(Environment("BALLAST_KEEP_FILES").has_value()) {
  std::string pattern = fs::temp_directory_path() / "ballast-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr)
    throw std::runtime_error("cannot make " + pattern + ": " + SystemMessage(errno));
  path_ = pattern;
}

Folder::~Folder() {
  std::error_code ignored;
  if (!keep_) fs::remove_all(path_, ignored);
}

std::string Folder::Write(std::string_view name, std::string_view content) const {
  const fs::path path = path_ / name;
  const std::string draft = path.string() + ".new";
  fs::create_directories(path.parent_path());
  if (!(std::ofstream(draft, std::ios::binary) << content << std::flush))
    throw std::runtime_error("cannot write " + draft);
  fs::rename(draft, path);
  return path;
}

}  // namespace ballast::lab
