#include "tests/lab/ballast.h"

#include <fmt/core.h>

#include "common/base/json.h"
#include "common/base/text.h"
#include "common/base/yaml.h"
#include "tests/lab/await.h"
#include "tests/lab/paths.h"

namespace ballast::lab {
namespace {

constexpr kube::Resource kMutating{"admissionregistration.k8s.io/v1", "mutatingwebhookconfigurations",
                                   "MutatingWebhookConfiguration"};
constexpr kube::Resource kValidating{"admissionregistration.k8s.io/v1", "validatingwebhookconfigurations",
                                     "ValidatingWebhookConfiguration"};

Command ExtenderCommand(const Cluster& cluster, const ExtenderOptions& options) {
  Command command{{BinaryPath("ballast-extender"),
                   "--kubeconfig=" + (options.kubeconfig.empty() ? cluster.Kubeconfig() : options.kubeconfig),
                   fmt::format("--scheduler-listen=127.0.0.1:{}", kExtenderPort + options.replica),
                   fmt::format("--webhook-listen=127.0.0.1:{}", kWebhookPort + options.replica),
                   fmt::format("--metrics-listen=127.0.0.1:{}", kMetricsPort + options.replica),
                   "--tls-cert-file=" + cluster.ServingCertificate().certificate,
                   "--tls-key-file=" + cluster.ServingCertificate().key}};
  command.arguments.insert(command.arguments.end(), options.flags.begin(), options.flags.end());
  command.environment = options.environment;
  return command;
}

std::string Rule(const std::string& operation, const std::string& resources, const kube::Resource& api = kube::kPods) {
  return fmt::format(R"({{apiGroups: ["{}"], apiVersions: ["*"], operations: [{}], resources: [{}]}})", api.Group(),
                     operation, resources);
}

std::string Webhook(const std::string& name, const std::string& url, const std::string& ca, const std::string& rule,
                    const std::string& failure_policy, const std::string& scope) {
  return fmt::format(R"(
- name: {}.ballast.dev
  clientConfig: {{url: "{}", caBundle: "{}"}}
  rules: [{}]
  failurePolicy: {}
  sideEffects: NoneOnDryRun
  admissionReviewVersions: [v1]
  {})",
                     name, url, ca, rule, failure_policy, scope);
}

// The API server says nowhere that it has loaded a configuration. So each one carries a hook that nothing answers,
// for one kind of ConfigMap, and a dry run of such a ConfigMap fails exactly while the configuration is in force.
std::string Canary(const kube::Resource& kind) {
  return Webhook("canary", "https://127.0.0.1:1/", "", Rule("CREATE", "configmaps"), "Fail",
                 fmt::format("objectSelector: {{matchLabels: {{canary: {}}}}}", kind.kind));
}

bool InForce(const Cluster& cluster, const kube::Resource& kind) {
  const auto created = cluster.Api().Send(
      {.method = "POST",
       .target = "/api/v1/namespaces/kube-system/configmaps?dryRun=All",
       .body = fmt::format(R"({{"metadata":{{"name":"canary","labels":{{"canary":"{}"}}}}}})", kind.kind)});
  return !created && created.error().message.find("canary.ballast.dev") != std::string::npos;
}

}  // namespace

Extender::Extender(const Cluster& cluster, const ExtenderOptions& options)
    : Service(ExtenderCommand(cluster, options),
              cluster.Files().Write(fmt::format("extender-{}.log", options.replica), "")),
      replica_(options.replica) {}

std::string Extender::SchedulerUrl(const std::string& path) const {
  return fmt::format("http://127.0.0.1:{}{}", kExtenderPort + replica_, path);
}
std::string Extender::WebhookUrl(const std::string& path) const {
  return fmt::format("https://127.0.0.1:{}{}", kWebhookPort + replica_, path);
}
std::string Extender::MetricsUrl(const std::string& path) const {
  return fmt::format("http://127.0.0.1:{}{}", kMetricsPort + replica_, path);
}

std::optional<double> Extender::Metric(const std::string& series) const {
  return MetricValue(Must(Fetch(MetricsUrl())).body, series);
}

bool Extender::Allows(const std::string& ns, const std::string& pod, bool dry_run) const {
  const std::string review =
      fmt::format(R"({{"request":{{"uid":"1","namespace":"{}","name":"{}","dryRun":{},"object":{{}},)"
                  R"("resource":{{"resource":"pods"}},"subResource":"eviction"}}}})",
                  ns, pod, dry_run);
  return Must(JsonDocument::Parse(
      Must(Fetch(WebhookUrl("/admit/eviction?timeout=5s"), review)).body))["response"]["allowed"]
      .IsTrue();
}

Service StartScheduler(const Cluster& cluster, const SchedulerOptions& options) {
  std::string config =
      fmt::format(R"(apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
clientConnection: {{kubeconfig: "{0}", qps: 2000, burst: 4000}}
leaderElection: {{leaderElect: {1}, resourceName: {2}, leaseDuration: 8s, renewDeadline: 6s, retryPeriod: 500ms}}
percentageOfNodesToScore: {3}
profiles: [{{schedulerName: {2}}}]
)",
                  cluster.Kubeconfig(), options.leader_election, options.name, options.percentage_of_nodes_to_score);
  if (options.extender_port != 0) {
    config += fmt::format(R"(extenders:
- {{urlPrefix: "http://127.0.0.1:{}", filterVerb: filter, prioritizeVerb: prioritize, preemptVerb: preempt,
   weight: 121, nodeCacheCapable: {}, ignorable: {}}}
)",
                          options.extender_port, options.node_cache_capable, options.ignorable);
  }
  const std::string name = fmt::format("{}-{}", options.name, options.replica);
  return {{{"kube-scheduler", "--secure-port=0", "--config=" + cluster.Files().Write(name + ".yaml", config)}},
          cluster.Files().Path(name + ".log")};
}

void RegisterWebhooks(const Cluster& cluster, int port) {
  RemoveWebhooks(cluster);
  const std::string enabled = R"(namespaceSelector: {matchLabels: {ballast.dev/enabled: "true"}})";
  const std::string grouped = R"(matchConditions: [{name: grouped, expression: "has(object.metadata.annotations) && )"
                              R"('resize.topolvm.io/initial-resize-group-by' in object.metadata.annotations"}])";
  const std::string running =
      "\n  matchConditions: [{name: running, expression: '!has(oldObject.metadata.deletionTimestamp)'}]";
  const std::string restarts =
      "\n  matchConditions: [{name: restarts, expression: \"request.?subResource.orValue('') == 'resize' || "
      "object.spec.containers.map(each, each.image) != oldObject.spec.containers.map(each, each.image)\"}]";
  const std::string briefly = "\n  timeoutSeconds: 3";
  const auto hook = [&](const std::string& name, const std::string& rule, const std::string& policy,
                        const std::string& scope) {
    return Webhook(
        name,
        fmt::format("https://127.0.0.1:{}/admit/{}", port, name == "class" || name == "claim-delete" ? "delete" : name),
        EncodeBase64(cluster.Ca().Pem()), rule, policy, scope);
  };
  const auto apply = [&](const kube::Resource& kind, const std::string& hooks) {
    cluster.Apply(fmt::format("apiVersion: {}\nkind: {}\nmetadata: {{name: ballast}}\nwebhooks:{}{}", kind.api_version,
                              kind.kind, hooks, Canary(kind)));
    Await("the webhooks to take effect", [&] { return InForce(cluster, kind); });
  };
  apply(kMutating, hook("pod", Rule("CREATE", "pods"), "Ignore", enabled + "\n  reinvocationPolicy: IfNeeded") +
                       hook("claim", Rule("CREATE", "persistentvolumeclaims"), "Ignore", grouped));
  apply(kValidating,
        hook("eviction", Rule("CREATE", "pods/eviction"), "Fail", enabled) +
            hook("binding", Rule("CREATE", "pods/binding, bindings"), "Ignore", enabled) +
            hook("delete", Rule("DELETE", "pods"), "Ignore", enabled + briefly + running) +
            hook("claim-delete", Rule("DELETE", "persistentvolumeclaims"), "Ignore", enabled + briefly) +
            hook("restart", Rule("UPDATE", "pods, pods/resize"), "Ignore", enabled + briefly + restarts) +
            hook("class", Rule("DELETE", "schedulingclasses", kube::kSchedulingClasses), "Ignore", briefly) +
            hook("scale", Rule("UPDATE", "statefulsets, statefulsets/scale", kube::kStatefulSets), "Ignore",
                 enabled + briefly));
}

void RegisterChartWebhooks(const Cluster& cluster) {
  RemoveWebhooks(cluster);
  const auto rendered = Must(ParseYaml(
      Run({"helm", "template", "ballast", SourcePath("deploy/chart"), "--show-only=templates/webhooks.yaml"})));
  Json configuration = ToJson(rendered.back().Root());
  for (Json& hook : configuration["webhooks"]) {
    const std::string path = hook["clientConfig"]["service"]["path"];
    hook["clientConfig"] = {{"url", fmt::format("https://127.0.0.1:{}{}", kWebhookPort, path)},
                            {"caBundle", EncodeBase64(cluster.Ca().Pem())}};
  }
  configuration["webhooks"].push_back(ToJson(Must(ParseYaml(Canary(kValidating))).at(0).Root().At(0)));
  cluster.Apply(Dump(configuration));
  Await("the webhooks to take effect", [&] { return InForce(cluster, kValidating); });
}

void RemoveWebhooks(const Cluster& cluster) {
  for (const kube::Resource& kind : {kMutating, kValidating}) {
    if (const Status deleted = cluster.Api().Delete({kind, "", "ballast"}); !deleted && !deleted.error().NotFound())
      Must(deleted);
    Await("the webhooks to go", [&] { return !InForce(cluster, kind); });
  }
}

}  // namespace ballast::lab
