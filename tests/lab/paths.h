#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace ballast::lab {

// A file of the repository, by its path from the root.
std::string SourcePath(std::string_view relative);
// A program of this build, or of the folder $BALLAST_PROGRAMS.
std::string BinaryPath(std::string_view name);

// A temporary folder, removed with its owner unless BALLAST_KEEP_FILES is set.
class Folder {
 public:
  Folder();
  // An existing one, which stays.
  explicit Folder(std::filesystem::path path) : path_(std::move(path)), keep_(true) {}
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  ~Folder();

  std::string Path(std::string_view name = {}) const { return name.empty() ? path_ : path_ / name; }
  // Replaces the file in one step, making folders as needed. Returns its path.
  std::string Write(std::string_view name, std::string_view content) const;

 private:
  std::filesystem::path path_;
  bool keep_;
};

}  // namespace ballast::lab
