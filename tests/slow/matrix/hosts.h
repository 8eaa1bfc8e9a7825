#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "tests/lab/paths.h"
#include "tests/lab/service.h"
#include "tests/lab/simulated_kubelet.h"

namespace ballast::lab {

// Runs real servers for a StatefulSet's pods, and breaks them as whole hosts. Each pod is Ready whatever they do. A
// member's processes have a group id of their own, which tells its connections apart on loopback. That takes root.
class Hosts : public Workload {
 public:
  // Shell scripts that each end by becoming one of the pod's programs. They run in its volume, which outlasts it.
  // $IP is its address, and $FOUNDER is set the first time that member 0 starts. The folder "data" is its disk.
  using Recipe = std::function<std::vector<std::string>(int member, const Folder& volume)>;

  explicit Hosts(Recipe recipe);
  Hosts(const Hosts&) = delete;
  Hosts& operator=(const Hosts&) = delete;
  ~Hosts() override;

  void Start(const SimulatedPod& pod) override;
  void Stop(const SimulatedPod& pod) override;

  // A second address, for a server that will not have its peers on loopback. It does not leave the lab either.
  static std::string PeerIp(int member) { return "192.0.2." + std::to_string(member + 1); }

  // These work behind the kubelet's back.
  void Signal(int member, int signal) const;
  void Kill(int member);
  void EraseDisk(int member);
  void Revive(int member);

  // These drop packets, also of connections that are open. Those below `from_size` bytes pass, as where an MTU is
  // wrong.
  void Cut(int one, int other, int from_size = 0);
  void HideFromBallast(int member);
  static void MendNetwork();
  // The same command, as a client that no cut affects.
  static std::vector<std::string> AsClient(std::vector<std::string> arguments);

  std::string Logs();

 private:
  struct Host {
    Folder volume;
    std::string ip;
    bool has_pod = false;
    std::vector<Service> programs;
  };

  void Launch(int member, Host& host);
  void Drop(int from_mark, int to, int from_size);

  const Recipe recipe_;
  std::mutex mutex_;
  std::map<int, Host> hosts_;
  bool founded_ = false;
};

}  // namespace ballast::lab
