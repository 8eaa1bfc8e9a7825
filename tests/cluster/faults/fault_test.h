#pragma once

#include <iostream>

#include "tests/lab/relay.h"
#include "tests/support/ballast_test.h"

namespace ballast::lab {

// A healthy group of three, and an extender that reaches the API server through a relay.
class FaultTest : public BallastTest {
 protected:
  static constexpr Duration kRecovery = 30s;

  void SetUp() override {
    BallastTest::SetUp();
    StartExtender({.kubeconfig = TheCluster().WriteKubeconfig("relayed", network.Port())});
    AddNodes({"a1", "b1", "c1"});
    Apply(ClassYaml("plain"));
    StartSet("db", {.scheduling_class = "plain"});
  }

  bool Ready() const { return Must(Fetch(extender->MetricsUrl("/readyz"))).status == 200; }
  void AwaitNotReady() const {
    Await("readiness to fail", [&] { return !Ready(); });
  }
  void AwaitRecovery() const {
    const Duration took =
        Await("the extender to recover", [&] { return Ready() && extender->Allows(ns, "db-0", true); }, kRecovery);
    std::cout << "recovered after " << FormatDuration(took) << '\n';
  }

  Relay network{{kApiPort}};
};

}  // namespace ballast::lab
