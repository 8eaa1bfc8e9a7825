#include "tests/bench/extender/seed.h"

#include <fmt/core.h>

#include <atomic>

#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/base/yaml.h"
#include "tests/lab/await.h"
#include "tests/lab/cluster.h"

namespace ballast::lab {
namespace {

std::string EtcdFolder(const kube::Resource& kind, const std::string& ns) {
  return fmt::format("/registry/{}{}{}{}", kind.Group() == "ballast.dev" ? "ballast.dev/" : "", kind.plural,
                     ns.empty() ? "" : "/", ns);
}

void CallEtcd(std::string_view verb, const std::string& body) {
  const http::Response reply =
      Must(Fetch(fmt::format("http://127.0.0.1:{}/v3/kv/{}", kControlPlaneEtcdPort, verb), body));
  if (reply.status != 200) throw std::runtime_error("etcd refuses: " + reply.body);
}

}  // namespace

std::string Seed::Add(const kube::Resource& kind, const std::string& ns, const std::string& yaml, const Json& more) {
  static std::atomic<int> serial = 0;
  std::string uid = fmt::format("00000000-0000-4000-8000-{:012}", ++serial);
  Json object = ToJson(Must(ParseYaml(yaml)).at(0).Root());
  object.merge_patch(more);
  object.update({{"apiVersion", kind.api_version}, {"kind", kind.kind}});
  Json& metadata = object["metadata"];
  metadata.update({{"uid", uid}, {"generation", 1}, {"creationTimestamp", FormatTime(WallNow())}});
  if (!ns.empty()) metadata["namespace"] = ns;
  puts_.push_back(fmt::format(R"({{"requestPut":{{"key":"{}","value":"{}"}}}})",
                              EncodeBase64(EtcdFolder(kind, ns) + "/" + metadata.value("name", "")),
                              EncodeBase64(Dump(object))));
  return uid;
}

void Seed::Store(std::ptrdiff_t batch) {
  for (auto first = puts_.begin(); first != puts_.end();) {
    const auto last = first + std::min(batch, puts_.end() - first);
    CallEtcd("txn", fmt::format(R"({{"success":[{}]}})", Join(std::vector(first, last), ",")));
    first = last;
  }
  puts_.clear();
}

std::string AddBoundClaim(Seed& seed, const std::string& ns, const std::string& use, const std::string& pod) {
  const std::string claim = use + "-" + pod;
  seed.Add(
      kube::kVolumes, "",
      fmt::format("{{metadata: {{name: {0}-{1}}}, spec: {{accessModes: [ReadWriteOnce], capacity: {{storage: 1Gi}}, "
                  "hostPath: {{path: /none}}, claimRef: {{namespace: {0}, name: {1}}}}}, status: {{phase: Bound}}}}",
                  ns, claim));
  seed.Add(
      kube::kClaims, ns,
      fmt::format("{{metadata: {{name: {1}, annotations: {{pv.kubernetes.io/bind-completed: 'yes'}}}}, spec: "
                  "{{accessModes: [ReadWriteOnce], resources: {{requests: {{storage: 1Gi}}}}, volumeName: {0}-{1}}}, "
                  "status: {{phase: Bound}}}}",
                  ns, claim));
  return fmt::format("{{name: {}, persistentVolumeClaim: {{claimName: {}}}}}", use, claim);
}

void EraseWorkloads(const std::string& ns) {
  for (const kube::Resource& kind : {kube::kReplicaGroups, kube::kStatefulSets, kube::kPods}) {
    const std::string folder = EtcdFolder(kind, ns);
    // '0' is the character after '/'.
    CallEtcd("deleterange", Dump({{"key", EncodeBase64(folder + "/")}, {"range_end", EncodeBase64(folder + "0")}}));
  }
}

}  // namespace ballast::lab
