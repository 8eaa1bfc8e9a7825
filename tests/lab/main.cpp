#include "common/base/flags.h"
#include "common/base/system/program.h"
#include "tests/lab/agent.h"
#include "tests/lab/await.h"
#include "tests/lab/ballast.h"
#include "tests/lab/simulated_kubelet.h"
#include "tests/lab/storage_driver.h"

namespace ballast::lab {
namespace {

void RunBare(const Cluster& cluster) {
  cluster.Kubectl({"delete", "-f", SourcePath("deploy/chart/crds")});
  const Service stock = StartScheduler(cluster, {.name = "default-scheduler", .extender_port = 0});
  cluster.Files().Write("bare", "");
  Await("the file install", [&] { return std::filesystem::exists(cluster.Files().Path("install")); }, 1h);
  cluster.InstallDefinitions(SourcePath("deploy/chart/crds"));
}

Result<int> RunLab(int argc, char** argv) {
  std::string path;
  bool bare_at_first = false;
  Flags flags("ballast-lab", "Runs a real control plane with Ballast and simulated kubelets, until it is stopped.");
  flags.Add("--folder", path,
            "An existing folder for the kubeconfig, data and logs. A file named ready appears there.");
  flags.Add("--bare-at-first", bare_at_first,
            "Begin with a stock scheduler and nothing of Ballast, make the file bare, and wait for the file install.");
  if (const auto exit_code = flags.Parse(argc, argv)) return *exit_code;
  if (!std::filesystem::is_directory(path)) return Error{"--folder must name an existing folder"};
  HoldTerminationSignals();

  const Folder folder(std::filesystem::absolute(path));
  const Cluster cluster(folder);
  const SimulatedKubelet kubelet(cluster.Api());
  if (bare_at_first) RunBare(cluster);
  Extender extender(cluster);
  const Service scheduler = StartScheduler(cluster);

  // One mounted claim, volume/uploads, whose files are at <folder>/uploads.
  cluster.Apply("{apiVersion: v1, kind: Namespace, metadata: {name: volume}}");
  StorageDriver storage(cluster.Api(), folder);
  const VolumeSpec uploads{.ns = "volume", .claim = "uploads"};
  storage.AddClass();
  storage.Provision(uploads);
  std::filesystem::create_directory_symlink(storage.Publish(uploads), folder.Path("uploads"));
  Agent agent(cluster, {.kubelet_root = storage.KubeletRoot(), .node = "paris-1"});

  agent.AwaitReady();
  extender.AwaitReady();
  RegisterWebhooks(cluster);
  folder.Write("ready", "");
  AwaitTermination();
  return 0;
}

}  // namespace
}  // namespace ballast::lab

int main(int argc, char** argv) { return ballast::RunProgram("ballast-lab", argc, argv, ballast::lab::RunLab); }
