#include "agent/mounts/kubelet_view.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "agent/mounts/kubelet_path.h"
#include "agent/mounts/mount_table.h"
#include "common/base/log.h"

namespace ballast::agent {
namespace {

namespace fs = std::filesystem;

const Mount* Holding(const std::vector<Mount>& mounts, const std::string& folder) {
  const Mount* best = nullptr;
  for (const Mount& mount : mounts) {
    const bool above = mount.path == "/" || (folder + "/").starts_with(mount.path + "/");
    if (above && (best == nullptr || mount.path.size() >= best->path.size())) best = &mount;
  }
  return best;
}

// Whether we were started in a new mount namespace, away from a parent in which the kubelet's mounts are made.
bool CutOffFromParent(const Mount& ours, const std::string& pods) {
  const auto mounts = ReadMounts(fmt::format("/proc/{}/mountinfo", getppid()));
  const Mount* theirs = mounts ? Holding(*mounts, pods) : nullptr;
  if (theirs == nullptr || std::ranges::find(*mounts, ours.id, &Mount::id) != mounts->end()) return false;
  const bool made_for_kubelet = theirs->path == pods || theirs->path == fs::path(pods).parent_path();
  return made_for_kubelet || std::ranges::any_of(*mounts, [&pods](const Mount& mount) {
           return ParseVolumePath(pods, mount.path).has_value();
         });
}

}  // namespace

Result<std::string> FindPodsFolder(const std::string& kubelet_root) {
  std::error_code failure;
  const fs::path root = fs::canonical(kubelet_root, failure);
  if (!failure && !fs::is_directory(root, failure)) failure = std::make_error_code(std::errc::not_a_directory);
  // A kubelet that has not run yet has no pods folder.
  std::string pods = failure ? fs::path() : fs::weakly_canonical(root / "pods", failure);
  if (failure) {
    return Error{fmt::format("--kubelet-root: cannot use {}: {}; name the folder that the kubelet has as --root-dir",
                             kubelet_root, failure.message())};
  }

  const auto mounts = ReadMounts();
  if (!mounts) return mounts.error();
  const Mount* view = Holding(*mounts, pods);
  if (view == nullptr || view->receives) return pods;
  const bool bound_in = view->subfolder && (view->path == pods || view->path == root);
  if (bound_in || CutOffFromParent(*view, pods)) {
    return Error{
        fmt::format("{} is seen through a mount with private propagation, which would hide new volumes and keep "
                    "old ones from being detached; set mountPropagation: HostToContainer (rslave) on it",
                    pods)};
  }
  log::Info("the pods folder has private propagation, so only mounts made in this mount namespace will be seen",
            {{"folder", pods}});
  return pods;
}

}  // namespace ballast::agent
