#pragma once

#include <vector>

#include "common/profiles/operator_object.h"

// The two operators that run Patroni: Zalando's and Crunchy's.
namespace ballast::profiles::patroni {

std::vector<OperatorKind> Operators();
// Adds what the operator's object says, if there is one.
void DescribeOwner(const Facts& facts, rules::Reading& reading);
// Crunchy's Patroni speaks TLS, and takes orders only from the operator.
bool RunByCrunchy(const kube::Pod& pod);

}  // namespace ballast::profiles::patroni
