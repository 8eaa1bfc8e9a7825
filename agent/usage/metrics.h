#pragma once

#include <prometheus/metric_family.h>

#include <vector>

#include "agent/usage/report.h"

namespace ballast::agent {

std::vector<prometheus::MetricFamily> MetricsOf(const Report& report);

}  // namespace ballast::agent
