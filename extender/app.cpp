#include "extender/app.h"

#include <fmt/core.h>

#include "common/base/log.h"
#include "common/base/system/program.h"
#include "extender/admission/claim.h"
#include "extender/scheduler/routes.h"

namespace ballast::extender {
namespace {

// 5,000 whole nodes with long image lists come to about 100 MiB.
constexpr http::Limits kSchedulerLimits{.body = MiB(256), .all_bodies = MiB(320)};
// A scheduler makes one call at a time, but a second scheduler's pod must not wait for it.
constexpr int kSchedulerWorkers = 4;
// For each webhook. Most of them wait for the API server, or for their group's next batch.
constexpr int kWebhookWorkers = 64;
// The API server takes objects of up to 3 MiB, and a review can hold two.
constexpr http::Limits kWebhookLimits{.body = MiB(8), .all_bodies = MiB(32)};

// No two live replicas share a host and a port, and one that restarts takes up its own lease at once.
std::string Identity(const Options& options) {
  return options.metrics_listen.port == 0 ? ProcessIdentity()
                                          : fmt::format("{}_{}", HostName(), options.metrics_listen.ToString());
}

}  // namespace

App::App(const Options& options, const kube::Client& api)
    : options_(options),
      api_(api.WithStop(stop_.get_token())),
      election_(api, {.ns = options.ns.empty() ? api.Namespace() : options.ns,
                      .name = "ballast-extender",
                      .identity = Identity(options),
                      .on_elected =
                          [this] {
                            for (const auto& controller : controllers_) controller->ReviewAll();
                            operations_.ReviewAll();
                          }}),
      events_(api, "ballast-extender", HostName()) {}

App::~App() {
  servers_.clear();
  stop_.request_stop();
  operations_.Stop();
  delete_waker_.Stop();
  for (const auto& controller : controllers_) controller->Stop();
  crds_.Stop();
  election_.Stop();
  catch_up_.Stop();
  waker_.Stop();
  observer_.Stop();
  caches_.Stop();
}

http::Routes App::WebhookRoutes() {
  using enum Operation;
  const auto guard = [this](auto admit) { return std::bind_front(admit, std::cref(guards_)); };
  http::Routes routes;
  routes["/admit/eviction"] = AdmissionRoute({kCreate}, {"pods/eviction"}, guard(AdmitEviction));
  routes["/admit/binding"] = AdmissionRoute({kCreate}, {"pods/binding", "bindings"}, guard(AdmitBinding));
  routes["/admit/delete"] =
      AdmissionRoute({kDelete}, {"pods", "persistentvolumeclaims", "schedulingclasses"}, guard(AdmitDelete));
  routes["/admit/restart"] = AdmissionRoute({kUpdate}, {"pods", "pods/resize"}, guard(AdmitDelete));
  routes["/admit/delete"].at_once = [this](const http::Request& call) { return PassDeleteAtOnce(view_, call); };
  routes["/admit/scale"] = AdmissionRoute({kUpdate}, {"statefulsets", "statefulsets/scale"}, guard(AdmitScale));
  routes["/admit/pod"] =
      AdmissionRoute({kCreate}, {"pods"}, [this](const Review& review) { return pods_.Admit(review); });
  routes["/admit/claim"] = AdmissionRoute({kCreate, kUpdate}, {"persistentvolumeclaims"},
                                          [this](const Review& review) { return AdmitClaim(api_, review); });
  return routes;
}

Status App::Listen(const char* flag, http::ServerOptions options) {
  http::Address address = options.address;
  auto server = http::Server::Start(std::move(options));
  if (!server) return server.error().Within(flag);
  address.port = (*server)->Port();
  log::Info("listening", {{"flag", flag}, {"address", address.ToString()}});
  servers_.push_back(*std::move(server));
  return {};
}

Status App::Start(http::IdentitySource webhook_identity, std::vector<http::ReadinessCheck> checks) {
  checks.push_back({"crds", [this] { return crds_.Ready(); }});
  checks.push_back({"caches", [this] { return caches_.Health(); }});
  const auto collect = [this] {
    std::vector<prometheus::MetricFamily> families = reporter_.Collect();
    families.push_back(delete_waker_.Collect());
    return families;
  };
  Status listening = Listen("--metrics-listen",
                            {options_.metrics_listen, http::MonitoringRoutes(collect, std::move(checks)), nullptr, 2});
  if (!listening) return listening;

  const TlsFiles& tls = options_.scheduler_tls;
  listening =
      Listen("--scheduler-listen",
             {options_.scheduler_listen, reporter_.Timed(SchedulerRoutes(placer_, preempter_, catch_up_, waker_)),
              tls.certificate.empty() ? nullptr : http::IdentityFromFiles(tls.certificate, tls.key, tls.client_ca),
              kSchedulerWorkers, kSchedulerLimits});
  if (!listening) return listening;

  if (webhook_identity) {
    listening = Listen("--webhook-listen", {options_.webhook_listen, reporter_.Timed(WebhookRoutes()),
                                            std::move(webhook_identity), kWebhookWorkers, kWebhookLimits});
    if (!listening) return listening;
  } else {
    log::Warn("the webhooks are off, so drains are not checked; pass --tls-cert-file and --tls-key-file");
  }

  caches_.Start();
  observer_.Start();
  waker_.Start();
  catch_up_.Start();
  for (const auto& controller : controllers_) controller->Start();
  delete_waker_.Start();
  operations_.Start();
  crds_.Start();
  return {};
}

}  // namespace ballast::extender
