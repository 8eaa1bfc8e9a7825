#include "agent/guard/controller.h"
#include "agent/guard/surveyor.h"
#include "common/base/flags.h"
#include "common/base/system/program.h"
#include "common/http/monitoring.h"

namespace ballast::guard {
namespace {

constexpr const char* kProgram = "ballast-guard";

struct Options {
  kube::ConfigSource config;
  http::Address listen{"", 9986};
  log::Level log_level = log::Level::kInfo;
  ControllerOptions controller;
  SurveyOptions survey;
};

std::optional<int> ParseFlags(int argc, char** argv, Options& options) {
  Flags flags(kProgram, "Stands in for a static etcd member under a disruption budget, so that drains spare quorum.");
  flags.Add("--kubeconfig", options.config.kubeconfig, "Default: $KUBECONFIG, then the pod's service account");
  flags.Add("--namespace", options.controller.ns, "Of the guards. Default: that of the account or context");
  flags.Add("--name", options.controller.name, "Of the guards' Deployment and of their PodDisruptionBudget");
  flags.Add("--pod-name", options.controller.pod_name, "This guard's own pod (required)");
  http::AddAddressFlag(flags, "--metrics-listen", options.listen, "For /readyz, /healthz and /metrics");
  flags.Add("--etcd-urls", options.survey.urls, "Of the local member; the first that answers is used");
  flags.Add("--etcd-ca-file", options.survey.ca_file, "The CA that signed the members' serving certificates");
  flags.Add("--etcd-cert-file", options.survey.certificate_file, "A client certificate for etcd");
  flags.Add("--etcd-key-file", options.survey.key_file, "Its key");
  flags.Add("--etcd-timeout", options.survey.timeout, "For each request to etcd");
  flags.Add("--interval", options.survey.interval, "The pause between two looks at etcd");
  flags.Add("--settle", options.controller.settle, "How long a member must be healthy before it counts");
  flags.Add("--skip-peers", options.survey.skip_peers, "Do not ask the other voters whether they are there");
  flags.Add("--allow-fragile-drain", options.controller.allow_fragile_drain,
            "Let one of two voters go, although etcd stops until it returns");
  flags.AddLogLevel(options.log_level);
  return flags.Parse(argc, argv);
}

Result<int> Run(int argc, char** argv) {
  Options options;
  if (const auto exit_code = ParseFlags(argc, argv, options)) return *exit_code;
  if (options.controller.pod_name.empty()) return Error{"--pod-name is required"};
  if (options.survey.interval < 10ms || options.survey.timeout < 10ms) {
    return Error{"--interval and --etcd-timeout must be at least 10ms"};
  }
  log::Configure(kProgram, options.log_level);
  Surveyor surveyor(options.survey);
  if (const Status usable = surveyor.Prepare(); !usable) return usable.error();
  HoldTerminationSignals();

  const auto api = kube::Client::Connect(options.config, kProgram);
  if (!api) return api.error();
  if (options.controller.ns.empty()) options.controller.ns = api->Namespace();
  const auto started = Controller::Start(api->WithTimeout(5s), options.controller, surveyor);
  if (!started) return started.error();
  Controller& controller = **started;
  const auto server =
      http::Server::Start({.address = options.listen,
                           .routes = http::MonitoringRoutes([&controller] { return controller.Metrics(); },
                                                            {{"etcd", [&controller] { return controller.Ready(); }}})});
  if (!server) return server.error();

  surveyor.Start([&controller] { controller.Wake(); });
  AwaitTermination();
  surveyor.Stop();
  return 0;
}

}  // namespace
}  // namespace ballast::guard

int main(int argc, char** argv) {
  return ballast::RunProgram(ballast::guard::kProgram, argc, argv, ballast::guard::Run);
}
