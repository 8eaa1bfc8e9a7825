#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

namespace ballast::lab {

struct Plan {
  std::vector<std::string> only;  // every row when empty
  int rounds = 3;
  int percent = 100;
  int groups = 500;
  int nodes = 1000;
  int group_size = 5;

  bool Wants(std::string_view row) const { return only.empty() || std::ranges::count(only, row) != 0; }
  int Scaled(int size) const { return std::max(3, size * percent / 100); }
};

// Each prints those of its rows that the plan wants. The last uses a generated control plane, the others a real one.
void BenchApprovals(const Plan& plan);
void BenchEvictions(const Plan& plan);
void BenchDeletes(const Plan& plan);
void BenchInterfaces(const Plan& plan);
void BenchTenants(const Plan& plan);
void BenchSlowPlacing(const Plan& plan);
void BenchFleet(const Plan& plan);
void BenchScheduling(const Plan& plan);
void BenchMemory(const Plan& plan);
void BenchScale(const Plan& plan);

}  // namespace ballast::lab
