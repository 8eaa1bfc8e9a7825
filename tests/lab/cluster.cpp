#include "tests/lab/cluster.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "common/base/json.h"
#include "common/base/system/files.h"
#include "common/base/yaml.h"
#include "common/kube/object.h"
#include "tests/lab/await.h"

namespace ballast::lab {
namespace {

std::string PluralOf(std::string kind) {
  std::ranges::transform(kind, kind.begin(), [](unsigned char c) { return std::tolower(c); });
  if (kind == "endpoints") return kind;
  if (kind.ends_with('y')) return kind.substr(0, kind.size() - 1) + "ies";
  return kind + (kind.ends_with('s') ? "es" : "s");
}

}  // namespace

bool IsClusterScoped(std::string_view kind) {
  static const std::set<std::string_view> kKinds{
      "Namespace", "Node",    "PersistentVolume",  "ClusterRole", "ClusterRoleBinding", "CustomResourceDefinition",
      "CSIDriver", "CSINode", "ApplicationProfile"};
  return kKinds.contains(kind) || kind.ends_with("Class") || kind.ends_with("WebhookConfiguration") ||
         kind.starts_with("ValidatingAdmission");
}

Cluster::Cluster(const Folder& folder)
    : folder_(folder),
      ca_(folder, "ca"),
      serving_(ca_.Issue("serving")),
      kubeconfig_(WriteKubeconfig("kubeconfig", kApiPort)) {
  if (!Environment("BALLAST_LAB"))
    throw std::runtime_error("the lab uses fixed ports; run this through tests/lab/enter");
  const std::string etcd_url = fmt::format("http://127.0.0.1:{}", kControlPlaneEtcdPort);
  etcd_.emplace(Command{{"etcd", "--data-dir=" + folder.Path("etcd"), "--listen-client-urls=" + etcd_url,
                         "--advertise-client-urls=" + etcd_url, "--listen-peer-urls=http://127.0.0.1:12380",
                         "--unsafe-no-fsync"}},
                folder.Path("etcd.log"));

  const std::string tokens =
      folder.Write("tokens.csv", fmt::format("{},admin,1,system:masters\n{},tenant,2\n", kAdminToken, kTenantToken));
  api_server_.emplace(
      Command{{"kube-apiserver", "--etcd-servers=" + etcd_url, fmt::format("--secure-port={}", kApiPort),
               "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none",
               "--tls-cert-file=" + serving_.certificate, "--tls-private-key-file=" + serving_.key,
               "--client-ca-file=" + ca_.File(), "--token-auth-file=" + tokens, "--authorization-mode=RBAC",
               "--service-account-issuer=https://lab.invalid", "--service-account-key-file=" + serving_.certificate,
               "--service-account-signing-key-file=" + serving_.key, "--service-cluster-ip-range=10.96.0.0/16",
               "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition",
               "--shutdown-watch-termination-grace-period=1s"}},
      folder.Path("kube-apiserver.log"));
  AwaitApiServer();
  api_ = Must(kube::Client::Connect({kubeconfig_}, "ballast-lab")).WithTimeout(60s);

  if (const std::string crds = SourcePath("deploy/chart/crds"); std::filesystem::exists(crds)) InstallDefinitions(crds);
  StartControllers({});
}

void Cluster::StartControllers(const std::vector<std::string>& flags) {
  Command command{{"kube-controller-manager", "--kubeconfig=" + kubeconfig_, "--leader-elect=false", "--secure-port=0",
                   "--controllers=*,-node-lifecycle-controller", "--kube-api-qps=500", "--kube-api-burst=1000",
                   "--pvclaimbinder-sync-period=2s"}};
  command.arguments.insert(command.arguments.end(), flags.begin(), flags.end());
  controllers_.emplace(std::move(command), folder_.Path("kube-controller-manager.log"));
}

void Cluster::AwaitApiServer() { api_server_->AwaitOk(fmt::format("https://127.0.0.1:{}/readyz", kApiPort)); }

std::string Cluster::WriteKubeconfig(const std::string& name, int port, const std::string& token) const {
  return folder_.Write(name, fmt::format(R"(apiVersion: v1
kind: Config
current-context: lab
contexts: [{{name: lab, context: {{cluster: lab, user: lab}}}}]
clusters: [{{name: lab, cluster: {{server: "https://127.0.0.1:{}", certificate-authority: "{}"}}}}]
users: [{{name: lab, user: {{token: "{}"}}}}]
)",
                                         port, ca_.File(), token));
}

Status Cluster::TryApply(const std::string& yaml, const std::string& ns) const {
  for (const JsonDocument& object : Must(ParseYaml(yaml))) {
    const std::string_view kind = object["kind"].Text();
    const std::string plural = PluralOf(std::string(kind));
    const kube::ObjectRef target{{object["apiVersion"].Text(), plural, kind},
                                 IsClusterScoped(kind) ? "" : object["metadata"]["namespace"].String(ns),
                                 object["metadata"]["name"].String()};
    if (const auto applied = api_->Patch(target, object.Root().Dump(), kube::PatchType::kApply); !applied) {
      return applied.error().Within(fmt::format("{} {}", kind, target.name));
    }
  }
  return {};
}

void Cluster::Apply(const std::string& yaml, const std::string& ns) const { Must(TryApply(yaml, ns)); }

void Cluster::InstallDefinitions(const std::string& path) const {
  Kubectl({"apply", "--server-side", "--force-conflicts", "-f", path});
  Await("the CRDs to be served", [this] {
    bool established = true;
    Must(api_->List({kube::kDefinitions},
                    [&](JsonView crd) { established = established && kube::ConditionIsTrue(crd, "Established"); }));
    return established;
  });
}

void Cluster::AddNode(const NodeSpec& node) const {
  Json labels{{kHostLabel, node.name}, {kSimulatedLabel, "true"}};
  if (!node.zone.empty()) labels[kZoneLabel] = node.zone;
  for (const auto& [key, value] : node.labels) labels[key] = value;
  const Json resources{{"cpu", node.cpu}, {"memory", "256Gi"}, {"pods", "1000"}};
  const Json status{{"capacity", resources},
                    {"allocatable", resources},
                    {"addresses", Json::array({{{"type", "InternalIP"}, {"address", node.address}}})},
                    {"conditions", Json::array({{{"type", "Ready"}, {"status", "True"}}})}};
  Must(api_->Post({kube::kNodes}, Dump({{"metadata", {{"name", node.name}, {"labels", labels}}}, {"status", status}})));
}

Command Cluster::KubectlCommand(std::vector<std::string> arguments) const {
  arguments.insert(arguments.begin(),
                   {"kubectl", "--kubeconfig=" + kubeconfig_, "--cache-dir=" + folder_.Path("kubectl-cache")});
  return {std::move(arguments)};
}

}  // namespace ballast::lab
