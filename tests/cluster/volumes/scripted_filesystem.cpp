#include "tests/cluster/volumes/scripted_filesystem.h"

#define FUSE_USE_VERSION 35
#include <fuse_lowlevel.h>
#include <sys/mount.h>

#include <stdexcept>
#include <utility>

namespace ballast::lab {

struct statvfs Figures(Bytes capacity, Bytes available, std::uint64_t inodes, std::uint64_t inodes_free) {
  constexpr std::uint64_t kBlock = 4096;
  return {.f_bsize = kBlock,
          .f_frsize = kBlock,
          .f_blocks = capacity.count / kBlock,
          .f_bfree = available.count / kBlock,
          .f_bavail = available.count / kBlock,
          .f_files = inodes,
          .f_ffree = inodes_free};
}

ScriptedFilesystem::ScriptedFilesystem(std::string path, Script script)
    : path_(std::move(path)), script_(std::move(script)) {
  fuse_lowlevel_ops operations{};
  operations.statfs = [](fuse_req_t request, fuse_ino_t) {
    static_cast<ScriptedFilesystem*>(fuse_req_userdata(request))->Serve(request);
  };
  fuse_args arguments{};
  fuse_opt_add_arg(&arguments, "scripted");
  session_ = fuse_session_new(&arguments, &operations, sizeof operations, this);
  fuse_opt_free_args(&arguments);
  if (session_ == nullptr || fuse_session_mount(session_, path_.c_str()) != 0) {
    throw std::runtime_error("cannot mount a FUSE filesystem on " + path_);
  }
  thread_ = std::thread([this] { fuse_session_loop(session_); });
}

ScriptedFilesystem::~ScriptedFilesystem() {
  Answer({});
  umount2(path_.c_str(), MNT_FORCE | MNT_DETACH);
  thread_.join();
  fuse_session_unmount(session_);
  fuse_session_destroy(session_);
}

void ScriptedFilesystem::Serve(fuse_req* request) {
  const std::scoped_lock lock(mutex_);
  if (!script_) return waiting_.push_back(request);
  const struct statvfs figures = script_();
  fuse_reply_statfs(request, &figures);
}

void ScriptedFilesystem::Answer(const struct statvfs& figures) {
  const std::scoped_lock lock(mutex_);
  script_ = [figures] { return figures; };
  for (fuse_req* request : std::exchange(waiting_, {})) fuse_reply_statfs(request, &figures);
}

void ScriptedFilesystem::Hang() {
  const std::scoped_lock lock(mutex_);
  script_ = nullptr;
}

std::size_t ScriptedFilesystem::Waiting() {
  const std::scoped_lock lock(mutex_);
  return waiting_.size();
}

}  // namespace ballast::lab
