#include <malloc.h>

#include "agent/mounts/confinement.h"
#include "agent/mounts/kubelet_view.h"
#include "agent/node_volumes.h"
#include "agent/usage/metrics.h"
#include "common/base/flags.h"
#include "common/base/system/program.h"
#include "common/base/version.h"
#include "common/http/monitoring.h"

namespace ballast::agent {
namespace {

constexpr const char* kProgram = "ballast-agent";

struct Settings {
  kube::ConfigSource source;
  std::string kubelet_root = "/var/lib/kubelet";
  http::Address metrics{"", 8080};
  log::Level level = log::Level::kInfo;
  AgentOptions agent;
};

Status ParseMode(const std::string& text, ResizeOptions::Mode& mode) {
  using enum ResizeOptions::Mode;
  if (text != "on" && text != "dry-run" && text != "off") return Error{"\"" + text + "\" is not on, dry-run or off"};
  mode = text == "on" ? kOn : text == "off" ? kOff : kDryRun;
  return {};
}

void AddFlags(Flags& flags, Settings& settings) {
  AgentOptions& agent = settings.agent;
  flags.Add("--kubeconfig", settings.source.kubeconfig, "Else $KUBECONFIG, else the pod's service account");
  flags.Add("--node-name", agent.node, "The name of this node (required)");
  flags.Add("--kubelet-root", settings.kubelet_root, "The kubelet's --root-dir");
  http::AddAddressFlag(flags, "--metrics-listen", settings.metrics, "Where to serve /metrics, /healthz and /readyz");
  flags.Add("--interval", agent.interval, "How often each volume is measured");
  flags.AddParsed("--resize", "on", "on, dry-run (report what would be done) or off (only export metrics)",
                  [&agent](const std::string& text) { return ParseMode(text, agent.resize.mode); });
  flags.Add("--namespaces", agent.resize.namespaces, "Resize only claims in these namespaces");
  flags.Add("--no-annotation-check", agent.resize.every_class, "Treat every StorageClass as enabled");
  flags.Add("--stuck-after", agent.resize.stuck_after, "Report an expansion that has taken this long");
  flags.Add("--max-watches", agent.most_watches, "With more claims than this, watch whole namespaces");
  flags.AddLogLevel(settings.level);
}

Status Check(const AgentOptions& options) {
  if (options.node.empty()) return Error{"--node-name is required: give the name of this node's Node object"};
  if (options.interval < 10ms || options.interval > 24h) return Error{"--interval must be between 10ms and 24h"};
  if (options.resize.stuck_after < 1s || options.resize.stuck_after > 720h) {
    return Error{"--stuck-after must be between 1s and 720h"};
  }
  if (options.most_watches < 1) return Error{"--max-watches must be at least 1"};
  return {};
}

// For a server without workers, which runs one handler at a time.
http::Routes RoutesFor(const NodeVolumes& volumes) {
  http::Routes routes = http::MonitoringRoutes([] { return std::vector<prometheus::MetricFamily>(); },
                                               {{"volumes", [&volumes] { return volumes.Health(); }}});
  auto& scrape = routes["/metrics"].handle;
  scrape = [&volumes, common = scrape, exposition = Exposition()](const http::Request& request) mutable {
    http::Response response = common(request);
    exposition.Append(*volumes.Latest(), response.body);
    return response;
  };
  return routes;
}

Result<int> Main(int argc, char** argv) {
  Settings settings;
  {
    Flags flags(kProgram, "Measures the volumes of one node, and grows their claims before they fill.");
    AddFlags(flags, settings);
    if (const auto exit_code = flags.Parse(argc, argv)) return *exit_code;
  }
  if (const Status checked = Check(settings.agent); !checked) return checked.error();
  std::erase(settings.agent.resize.namespaces, "");
  log::Configure(kProgram, settings.level);
  HoldTerminationSignals();

  const auto client = kube::Client::Connect(settings.source, kProgram);
  if (!client) return client.error();
  const auto pods_folder = FindPodsFolder(settings.kubelet_root);
  if (!pods_folder) return pods_folder.error();
  settings.agent.pods_folder = *pods_folder;
  if (const Status confined = GiveUpAccessTo({settings.kubelet_root, *pods_folder})) {
    log::Info("this process can no longer open the kubelet's files");
  } else {
    log::Warn("this process keeps the right to read other pods' files", {{"error", confined.error().message}});
  }
  // The threads allocate too seldom to contend, and each arena would keep its own slack.
  mallopt(M_ARENA_MAX, 1);  // NOLINT(concurrency-mt-unsafe)
  static_cast<void>(malloc_trim(0));
  NodeVolumes volumes(*client, settings.agent);
  const auto server = http::Server::Start({settings.metrics, RoutesFor(volumes)});
  if (!server) return server.error().Within("--metrics-listen");
  if (const Status started = volumes.Start(); !started) return started.error();
  log::Info("started", {{"version", Version()}, {"node", settings.agent.node}, {"folder", *pods_folder}});
  AwaitTermination();
  return 0;
}

}  // namespace
}  // namespace ballast::agent

int main(int argc, char** argv) {
  return ballast::RunProgram(ballast::agent::kProgram, argc, argv, ballast::agent::Main);
}
