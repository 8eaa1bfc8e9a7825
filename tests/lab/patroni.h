#pragma once

#include <string>

#include "tests/lab/simulated_kubelet.h"

namespace ballast::lab {

// For real Patroni in the pods labelled app=db. Extra fields are flow-style YAML.
struct PatroniSettings {
  std::string data_folder;
  std::string rest_api;
  std::string dcs;
  std::string tags;
};
std::string PatroniYaml(const SimulatedPod& pod, const PatroniSettings& settings);
// The administrator's, in a form that needs no other file.
std::string PatroniKubeconfig();

}  // namespace ballast::lab
