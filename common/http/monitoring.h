#pragma once

#include <prometheus/metric_family.h>

#include <functional>
#include <string>
#include <vector>

#include "common/base/result.h"
#include "common/http/server.h"

// The routes that each program serves to the kubelet and Prometheus. Their callbacks run on the server's threads.
namespace ballast::http {

// For figures that are worked out at each scrape.
prometheus::MetricFamily Gauges(const char* name, const char* help);
void AddSample(prometheus::MetricFamily& gauges, std::vector<prometheus::ClientMetric::Label> labels, double value);

struct ReadinessCheck {
  std::string name;
  std::function<Status()> run;
};

// /healthz, /readyz (which names each failing check, and with ?verbose all of them), and /metrics with
// ballast_build_info added.
Routes MonitoringRoutes(std::function<std::vector<prometheus::MetricFamily>()> collect,
                        std::vector<ReadinessCheck> checks);

}  // namespace ballast::http
