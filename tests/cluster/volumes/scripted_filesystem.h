#pragma once

#include <sys/statvfs.h>

#include <functional>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "common/base/bytes.h"

struct fuse_req;
struct fuse_session;

namespace ballast::lab {

struct statvfs Figures(Bytes capacity, Bytes available, std::uint64_t inodes = 1000, std::uint64_t inodes_free = 1000);

// A real FUSE mount with no files, whose answer to statfs is the test's to give or to withhold.
class ScriptedFilesystem {
 public:
  using Script = std::function<struct statvfs()>;

  ScriptedFilesystem(std::string path, Script script);
  ScriptedFilesystem(const std::string& path, const struct statvfs& figures)
      : ScriptedFilesystem(path, [figures] { return figures; }) {}
  ScriptedFilesystem(const ScriptedFilesystem&) = delete;
  ScriptedFilesystem& operator=(const ScriptedFilesystem&) = delete;
  ~ScriptedFilesystem();

  // Answers with these figures from now on, first of all to the calls that are waiting.
  void Answer(const struct statvfs& figures);
  // Takes calls and does not answer them, which leaves the caller unkillable.
  void Hang();
  std::size_t Waiting();

 private:
  void Serve(fuse_req* request);

  const std::string path_;
  std::mutex mutex_;
  Script script_;
  std::vector<fuse_req*> waiting_;
  fuse_session* session_ = nullptr;
  std::thread thread_;
};

}  // namespace ballast::lab
