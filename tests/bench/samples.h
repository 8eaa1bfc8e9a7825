#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "common/base/bytes.h"

namespace ballast::lab {

inline double InMib(Bytes size) { return static_cast<double>(size.count) / (1 << 20); }

class Samples {
 public:
  void Add(double value) { values_.insert(std::ranges::upper_bound(values_, value), value); }
  double Quantile(double q) const {
    return values_.at(static_cast<std::size_t>(std::max(1.0, std::ceil(q * static_cast<double>(values_.size())))) - 1);
  }
  bool Empty() const { return values_.empty(); }
  double Median() const { return Quantile(0.5); }
  std::string Summary() const { return fmt::format("{:.2f} ({:.2f} to {:.2f})", Median(), Quantile(0), Quantile(1)); }

 private:
  std::vector<double> values_;  // sorted
};

}  // namespace ballast::lab
