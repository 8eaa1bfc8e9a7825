#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "common/base/bytes.h"
#include "common/base/work_queue.h"
#include "common/kube/watch/cache.h"
#include "tests/lab/paths.h"

namespace ballast::lab {

using Annotations = std::map<std::string, std::string>;

inline constexpr const char* kStorageClass = "expandable";
inline constexpr const char* kCsiPlugin = "kubernetes.io~csi";

enum class Filesystem {
  kTmpfs,  // needs no root, and takes memory only for what is written
  kXfs,    // on a loop device: needs root, and at least 300Mi
};

struct VolumeSpec {
  std::string ns;
  std::string claim;
  Bytes size = MiB(64);
  Annotations annotations;
  Filesystem filesystem = Filesystem::kTmpfs;
  std::optional<Duration> expansion_time = 0s;  // without one, an expansion never finishes
  std::string storage_class = kStorageClass;
  std::optional<Bytes> filesystem_size;  // where it is not the claim's; it keeps the proportion as it grows
};

// A stand-in for a CSI driver and the kubelet's mounting. Its filesystems are real, and really grow when a claim asks
// for more. It mounts, so it only works inside tests/lab/enter. Thread-safe.
class StorageDriver {
 public:
  // Backing files and the kubelet's root go into `folder`, under `name`.
  StorageDriver(const kube::Client& api, const Folder& folder, const std::string& name = "storage");
  StorageDriver(const StorageDriver&) = delete;
  StorageDriver& operator=(const StorageDriver&) = delete;
  ~StorageDriver();

  const std::string& KubeletRoot() const { return kubelet_root_; }
  static std::string VolumeName(const VolumeSpec& spec) { return "pv-" + spec.ns + "-" + spec.claim; }

  // An expandable class.
  void AddClass(const std::string& name = kStorageClass,
                const Annotations& annotations = {{"resize.topolvm.io/enabled", "true"}}) const;
  // Makes a claim and its PersistentVolume, and waits until they are bound. There is no filesystem behind them.
  void Bind(const VolumeSpec& spec) const;
  // Bind, with a filesystem. Returns the path at which it is staged.
  std::string Provision(const VolumeSpec& spec);
  // Where the kubelet mounts a volume for a pod. The folder is made.
  std::string MountPoint(const std::string& volume, const std::string& pod_uid = "pod",
                         const std::string& plugin = kCsiPlugin) const;
  // Mounts a provisioned volume there, and returns the path.
  std::string Publish(const VolumeSpec& spec, const std::string& pod_uid = "pod",
                      const std::string& plugin = kCsiPlugin);

 private:
  struct Sizes : kube::Object {
    Bytes request;
    Bytes capacity;
  };
  struct Staged {
    VolumeSpec spec;
    std::string path;
    std::optional<MonoTime> expanding_since;
  };

  static Sizes ParseSizes(JsonView claim);
  WorkQueue::Outcome Expand(const std::string& key);

  const kube::Client api_;
  const std::string folder_;
  const std::string kubelet_root_;
  std::mutex mutex_;
  std::map<std::string, Staged> staged_;
  WorkQueue queue_;
  kube::Cache<Sizes> claims_;
};

void BindMount(const std::string& source, const std::string& target);
void Unmount(const std::string& path);
// Takes up that much more space in a folder.
void Fill(const std::string& folder, Bytes size);

}  // namespace ballast::lab
