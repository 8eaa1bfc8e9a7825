#pragma once

namespace ballast::lab {

// Each prints its rows of the table. The first two use a real control plane, the last a generated one.
void BenchScheduling(int rounds, int groups, int nodes);
void BenchEvictions(int rounds);
void BenchScale(int rounds);

}  // namespace ballast::lab
