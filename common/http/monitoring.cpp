#include "common/http/monitoring.h"

#include <fmt/core.h>
#include <prometheus/text_serializer.h>

#include "common/base/version.h"

namespace ballast::http {
namespace {

Response Readiness(const std::vector<ReadinessCheck>& checks, bool verbose) {
  std::string lines;
  bool ready = true;
  for (const ReadinessCheck& check : checks) {
    if (const Status status = check.run(); !status) {
      ready = false;
      lines += fmt::format("[-]{} failed: {}\n", check.name, status.error().message);
    } else if (verbose) {
      lines += fmt::format("[+]{} ok\n", check.name);
    }
  }
  return ready ? TextResponse(200, lines + "ok") : TextResponse(503, lines + "not ready");
}

}  // namespace

prometheus::MetricFamily Gauges(const char* name, const char* help) {
  return {name, help, prometheus::MetricType::Gauge, {}};
}

void AddSample(prometheus::MetricFamily& gauges, std::vector<prometheus::ClientMetric::Label> labels, double value) {
  prometheus::ClientMetric& metric = gauges.metric.emplace_back();
  metric.label = std::move(labels);
  metric.gauge.value = value;
}

Routes MonitoringRoutes(std::function<std::vector<prometheus::MetricFamily>()> collect,
                        std::vector<ReadinessCheck> checks) {
  Routes routes;
  routes["/healthz"] = {"GET", [](const Request&) { return TextResponse(200, "ok"); }};
  routes["/readyz"] = {"GET", [checks = std::move(checks)](const Request& request) {
                         return Readiness(checks, request.query.starts_with("verbose"));
                       }};
  routes["/metrics"] = {"GET", [collect = std::move(collect)](const Request&) {
                          auto families = collect();
                          AddSample(
                              families.emplace_back(Gauges("ballast_build_info", "The running version of Ballast.")),
                              {{"version", std::string(Version())}}, 1);
                          return Response{200, prometheus::TextSerializer().Serialize(families),
                                          "text/plain; version=0.0.4; charset=utf-8"};
                        }};
  return routes;
}

}  // namespace ballast::http
